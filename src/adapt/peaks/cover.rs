//! More peaks for what the fits leave out, such as the arms of a curved ridge: incremental mixture
//! importance sampling (Raftery and Bao 2010).

use super::audit::Audit;
use super::climb::Summit;
use super::discovery::Reached;
use super::rounds::Round;
use super::{Hunt, MOST_PEAKS};
use crate::adapt::terrain::{Halt, NOTHING, Terrain};
use crate::math::exp;
use crate::math::linear::along;
use crate::transform::{Cloud, Frame, Peak};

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
/// Peaks that lie on no summit are the sign of one if they hold this share of the mass.
const RIDGE: f64 = 0.25;
/// It is open if most peaks, and more than this many, have not been followed.
const FEW_PEAKS: usize = 4;
/// Following takes up to one part in this many of what is left, and about the second number of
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

    /// Whether much of the mass lies along a ridge, which may go on where it was not followed.
    pub(super) fn has_open_ridges(&self, round: &Round) -> bool {
        let peaks = &self.mixture.peaks;
        let on_flanks = self.flanks.iter().flat_map(|&index| peaks[index].shares).sum::<f64>();
        let is_open = peaks.len() - self.followed > self.followed.max(FEW_PEAKS);
        self.is_misfit(round) && on_flanks > RIDGE && is_open
    }

    fn is_misfit(&self, round: &Round) -> bool {
        !self.is_walled() && round.misfit() > MISFIT
    }

    /// Follows inward the deep points that the mixture does not explain, and those with large values.
    pub(super) fn sound_layers(&mut self, round: &Round) -> Result<(), Halt> {
        let of_values = Audit::of_values(&round.ln_values, &round.ln_masses, self.horizon);
        let mut audits = [self.audit(round), of_values].into_iter();
        audits.try_for_each(|audit| audit.sound_layers(self.terrain, &self.summits[0].frame))
    }

    fn audit<'r>(&self, round: &'r Round) -> Audit<'r> {
        Audit::new(self.terrain.sides, &self.mixture, &round.ln_masses, self.horizon)
    }

    fn is_walled(&self) -> bool {
        self.summits.iter().all(|summit| summit.is_walled)
    }

    fn cover_all(&mut self, round: &Round) -> Result<(), Halt> {
        let (mut open, mut allowance) =
            (self.terrain.visits.clone(), self.terrain.left / FOLLOWING_PARTS);
        while self.mixture.peaks.len() < MOST_PEAKS.min(round.sizes.len() / SAMPLES_FOR_A_PEAK) {
            if let Some(worst) = self.audit(round).worst(&mut open) {
                let height = self.terrain.sum(&worst.heights);
                self.cover_point(&worst.point, height, round.ln_mass)?;
            } else if let Some(peak) = self.mixture.peaks.get(self.followed)
                && self.is_misfit(round)
                && allowance > FOLLOWING_COST * (self.terrain.axes() as u64).pow(2)
            {
                let (left, least) = (
                    self.terrain.left,
                    self.summits.iter().map(|own| own.height).fold(f64::MIN, f64::max) - DEEPEST,
                );
                for frame in ridges(self.terrain, &peak.frame, least)? {
                    self.terrain.visit(&frame)?;
                    self.terrain
                        .visits
                        .iter()
                        .next_back()
                        .into_iter()
                        .for_each(|own| open.push(own));
                }
                (self.followed, allowance) =
                    (self.followed + 1, allowance.saturating_sub(left - self.terrain.left));
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Adds a new summit's peak if the point is on one, and else a peak at the point.
    fn cover_point(&mut self, point: &[f64], height: f64, ln_mass: f64) -> Result<(), Halt> {
        let (axes, share) =
            (point.len(), |summit: &Summit| exp(summit.ln_mass() - ln_mass).min(0.5));
        let count = self.summits.len();
        let reached = match self.is_on_a_major_summit(point, height)? {
            None => self.add_summit(point.to_vec(), height, u64::MAX),
            Some(_) => Ok(Reached::Known),
        };
        self.summits.truncate(count + usize::from(matches!(reached, Ok(Reached::New))));
        if reached? == Reached::New {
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
            let mut fitted = summit.clone();
            if !fitted.fit(self.terrain, |_, _| Ok(Some(vec![1.0; axes])))? {
                self.terrain.visits.retain(|_, visit| visit.point != point);
                return Ok(());
            }
            summit = if fitted.is_walled { summit } else { fitted };
        }
        let is_deep =
            |own: &Summit| summit.frame.ln_volume() < own.frame.ln_volume() - DEEP * axes as f64;
        if share(&summit) > MUCH_MASS && self.summits.iter().all(is_deep) {
            self.mixture.bulks.iter_mut().for_each(|bulk| bulk.is_unbounded = true);
        }
        let mut peak = Peak { shares: [0.0, share(&summit)], ..Peak::normal(summit.frame.clone()) };
        peak.frame.scale(vec![1.0 + (WIDENING - 1.0) * (2.0 / axes as f64).sqrt(); axes]);
        self.flanks.push(self.mixture.peaks.len());
        self.mixture.peaks.push(peak);
        Ok(())
    }
}

/// The highest points at ever greater distances along each axis of a frame, as in a profile
/// likelihood, down to the `least` height.
fn ridges(terrain: &mut Terrain, frame: &Frame, least: f64) -> Result<Vec<Frame>, Halt> {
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
            let centre = summit.frame.centre.clone();
            found.push(summit.frame);
            if summit.height < least {
                break;
            }
            next = along(&centre, 1.0, &along(&centre, -1.0, &last));
            last = centre;
        }
    }
    Ok(found)
}
