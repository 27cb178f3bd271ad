//! More peaks for what the fits leave out, such as the arms of a curved ridge: incremental mixture
//! importance sampling (Raftery and Bao 2010).

use std::sync::Arc;

use super::climb::Summit;
use super::rounds::Round;
use super::{Hunt, MOST_PEAKS, NEGLIGIBLE};
use crate::adapt::terrain::{Halt, NOTHING, Sounded, Terrain};
use crate::math::linear::along;
use crate::math::{exp, ln};
use crate::transform::{Cloud, Frame, Peak, Sampler};

/// A point is left out if its score would be this many times the mean.
const OUTLIER: f64 = 16.0;
/// Each peak needs this many samples of a round.
const SAMPLES_FOR_A_PEAK: usize = 16;
/// At a wall there is no curvature to go by. New peaks there copy a fit, once it is this good.
const MOST_VARIANCE_AT_A_WALL: f64 = 5.0;
/// A ridge is longer than its curvature at one point says, so a peak on it is made this much wider.
const WIDENING: f64 = 1.3;
/// A peak e^this times narrower than every summit has this share of the mass only on a pole.
const DEEP: f64 = 5.0;
const MUCH_MASS: f64 = 1e-3;
/// Ridges are followed if the fitted points' scores have a relative variance above this.
const MISFIT: f64 = 0.2;
/// That takes up to one part in this many of what is left, and about the second number of
/// evaluations times the square of the axes.
const FOLLOWING_PARTS: u64 = 3;
const FOLLOWING_COST: u64 = 40;
/// It goes in strides of this many widths, each with a few steps back onto the ridge.
const STRIDE: f64 = 1.5;
const MOST_STRIDES: usize = 12;
const CORRECTIONS: usize = 2;
/// It ends this far below the highest summit, where a millionth of the mass is left.
const DEEPEST: f64 = 12.0;

impl Hunt<'_, '_> {
    /// Adds peaks where the mixture is too thin for a seed or for a sample of the round. It returns
    /// whether it added any.
    pub(super) fn cover(&mut self, round: &Round) -> Result<bool, Halt> {
        let (before, len) = (self.mixture.peaks.len(), round.sizes.len());
        if self.is_walled()
            && round.variance() > MOST_VARIANCE_AT_A_WALL
            && self.terrain.is_normal()
        {
            return Ok(false);
        }
        self.keeping(len as u64, |hunt| hunt.cover_all(round))?;
        Ok(self.mixture.peaks.len() > before)
    }

    fn is_walled(&self) -> bool {
        self.summits.iter().all(|summit| summit.is_walled)
    }

    fn cover_all(&mut self, round: &Round) -> Result<(), Halt> {
        // Deep in a pole at the origin, a point is high and stands for nothing.
        let sides = self.terrain.sides;
        self.evidence.retain(|(point, height)| {
            let steps = sides.iter().zip(point).map(|(side, &y)| side.first_step(y));
            height + point.len() as f64 * ln(4.0 * steps.fold(0.0, f64::max))
                > round.ln_mass - NEGLIGIBLE
        });
        self.evidence.extend(round.outliers(OUTLIER));
        let (mut open, mut allowance) =
            (self.evidence.clone(), self.terrain.left / FOLLOWING_PARTS);
        while self.mixture.peaks.len() < MOST_PEAKS.min(round.sizes.len() / SAMPLES_FOR_A_PEAK) {
            let is_misfit = !self.is_walled() && round.misfit() > MISFIT;
            if let Some((point, height)) = self.worst(&mut open, round.ln_mass) {
                self.cover_point(&point, height, round.ln_mass)?;
            } else if let Some(peak) = self.mixture.peaks.get(self.followed)
                && is_misfit
                && allowance > FOLLOWING_COST * (self.terrain.axes() as u64).pow(2)
            {
                let (left, least) = (
                    self.terrain.left,
                    self.summits.iter().map(|own| own.height).fold(f64::MIN, f64::max) - DEEPEST,
                );
                open = ridges(self.terrain, &peak.frame, least)?;
                self.evidence.extend(open.iter().cloned());
                (self.followed, allowance) =
                    (self.followed + 1, allowance.saturating_sub(left - self.terrain.left));
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Drops the points that the mixture explains, and takes out the one that it explains worst.
    fn worst(&self, open: &mut Vec<Sounded>, ln_mass: f64) -> Option<Sounded> {
        let (sides, turns) = (self.terrain.sides, self.mixture.turns());
        let cloud =
            Cloud::of_points(sides.len(), &Vec::from_iter(open.iter().map(|(point, _)| point)));
        let sampler = Sampler::new(sides, Arc::new(self.mixture.clone()), turns);
        let ln_densities = sampler.ln_densities(&cloud, cloud.clone().close(sides).ln_plain);
        let sized =
            open.drain(..).zip(ln_densities).map(|(own, density)| (own.1 - density - ln_mass, own));
        let mut sized = Vec::from_iter(sized.filter(|(ln_size, _)| *ln_size > ln(OUTLIER)));
        sized.sort_by(|a, b| a.0.total_cmp(&b.0));
        open.extend(sized.into_iter().map(|(_, own)| own));
        open.pop()
    }

    /// Adds a new summit's peak if the point is on one, and else a peak at the point.
    fn cover_point(&mut self, point: &[f64], height: f64, ln_mass: f64) -> Result<(), Halt> {
        let (axes, share) =
            (point.len(), |summit: &Summit| exp(summit.ln_mass() - ln_mass).min(0.5));
        if !self.is_on_a_summit(point, height)?
            && self.add_summit(point.to_vec(), height, u64::MAX)?
        {
            self.scan()?;
            let share = share(&self.summits[self.summits.len() - 1]);
            self.mixture
                .peaks
                .last_mut()
                .into_iter()
                .for_each(|peak| peak.shares = [share / 2.0; 2]);
            return Ok(());
        }
        let cloud = Cloud::of_points(axes, &[point]);
        let distances =
            self.mixture.peaks.iter().map(|peak| (peak.standardised(&cloud).squares()[0], peak));
        let steps =
            distances.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, peak)| peak.frame.steps.clone());
        let frame = Frame { centre: point.to_vec(), steps: steps.unwrap_or_default() };
        let mut summit = Summit::new(frame, height);
        if !self.is_walled() {
            match summit.clone().fitted(self.terrain, |_, _| Ok(Some(vec![1.0; axes])))? {
                Some(fitted) if !fitted.is_walled => summit = fitted,
                Some(_) => {}
                None => return Ok(()),
            }
        }
        let is_deep =
            |own: &Summit| summit.frame.ln_volume() < own.frame.ln_volume() - DEEP * axes as f64;
        if share(&summit) > MUCH_MASS && self.summits.iter().all(is_deep) {
            self.mixture.bulks.iter_mut().for_each(|bulk| bulk.is_unbounded = true);
        }
        let mut peak = Peak { shares: [0.0, share(&summit)], ..Peak::normal(summit.frame.clone()) };
        peak.frame.scale(vec![1.0 + (WIDENING - 1.0) * (2.0 / axes as f64).sqrt(); axes]);
        self.mixture.peaks.push(peak);
        Ok(())
    }
}

/// The highest points at ever greater distances along each axis of a frame, as in a profile
/// likelihood, down to the `least` height.
fn ridges(terrain: &mut Terrain, frame: &Frame, least: f64) -> Result<Vec<Sounded>, Halt> {
    let (axes, mut found) = (terrain.axes(), Vec::new());
    for (axis, sign) in (0..axes).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
        let (mut last, mut step) = (frame.centre.clone(), vec![0.0; axes]);
        step[axis] = sign * STRIDE;
        let mut next = frame.point(&step);
        for _ in 0..MOST_STRIDES {
            let height = terrain.height(&next)?;
            if height == NOTHING {
                break;
            }
            let mut summit = Summit::new(Frame { centre: next, ..frame.clone() }, height);
            let mut steps = 1..CORRECTIONS;
            summit.climb(terrain, Some(axis), |_, _| steps.next().is_some())?;
            let centre = summit.frame.centre;
            found.push((centre.clone(), summit.height));
            if summit.height < least {
                break;
            }
            next = along(&centre, 1.0, &along(&centre, -1.0, &last));
            last = centre;
        }
    }
    Ok(found)
}
