//! Holding every value that the hunt has met against the mixture.

use std::sync::Arc;

use crate::adapt::terrain::{Halt, NOTHING, Terrain};
use crate::adapt::visits::{Visit, Visits, ln_extent};
use crate::math::ln;
use crate::transform::{Axis, Cloud, Peaks, Sampler};

/// A point is left out if its score would be this many times the mean.
const OUTLIER: f64 = 16.0;
/// One that can cost less than this share of one mean score is not worth a peak.
const LEAST_RISK: f64 = 0.5;
/// Up to so many deep points are moved inward.
const MOST_MOVED: usize = 3;
/// A typical point is this far out. It is no round number, at which an integrand might have a pole.
const TYPICAL: f64 = 0.57;
/// Floats end before this, in factors of e.
const DEEPEST: f64 = 750.0;
/// The end of a layer is placed to within this, a factor of 2, in about so many steps.
const BRACKET: (f64, usize) = (0.7, 6);

/// What the mixture is expected to explain.
pub(super) struct Audit<'m> {
    sampler: Sampler,
    /// For each output, the logarithm of its mean size.
    ln_masses: &'m [f64],
    ln_count: f64,
}

impl<'m> Audit<'m> {
    pub(super) fn new(sides: &[Axis], mixture: &Peaks, ln_masses: &'m [f64], count: u64) -> Self {
        let sampler = Sampler::new(sides, Arc::new(mixture.clone()), mixture.turns());
        Self { sampler, ln_masses, ln_count: ln(count as f64) }
    }

    /// The risk to the output that it threatens most, in that output's mean scores.
    fn ln_risk(&self, visit: Visit, ln_density: f64) -> f64 {
        let outputs = self.ln_masses.iter().enumerate().filter(|&(output, ln_mass)| {
            let height = visit.heights[output];
            height > NOTHING && height - ln_density - ln_mass > ln(OUTLIER)
        });
        let risks = outputs.map(|(own, mass)| visit.ln_risk(own, ln_density, self.ln_count) - mass);
        risks.fold(NOTHING, f64::max) + self.ln_count
    }

    /// Takes out the visit that has the highest `ln_risk`, and drops those that have next to none.
    fn take(
        &self,
        open: &mut Visits,
        ln_risk: impl Fn(Visit, f64) -> f64,
    ) -> Option<(Vec<f64>, f64)> {
        let (ln_densities, mut risks) = (open.ln_densities(Some(&self.sampler)), Vec::new());
        open.retain(|index, visit| {
            let risk =
                Some(ln_risk(visit, ln_densities[index])).filter(|&own| own > ln(LEAST_RISK));
            risks.extend(risk);
            risk.is_some()
        });
        let worst = (0..risks.len()).max_by(|&a, &b| risks[a].total_cmp(&risks[b]))?;
        let taken = (open.get(worst).point.to_vec(), open.get(worst).ln_volume);
        open.retain(|index, _| index != worst);
        Some(taken)
    }

    /// Takes out the point that may cost the most, and drops those that are explained.
    pub(super) fn worst(&self, open: &mut Visits) -> Option<Vec<f64>> {
        self.take(open, |visit, ln_density| self.ln_risk(visit, ln_density)).map(|taken| taken.0)
    }

    /// Moves a point towards typical ones, an axis at a time, for as long as its risk grows.
    fn move_inward(
        &self,
        terrain: &mut Terrain,
        mut point: Vec<f64>,
        ln_volume: f64,
    ) -> Result<(), Halt> {
        let (sides, ln_shortfall) = (terrain.sides, ln_volume - ln_extent(terrain.sides, &point));
        let mut ln_risk_at = |point: &[f64]| {
            let cloud = Cloud::of_points(point.len(), &[point]);
            let soundings = terrain.sample(&cloud)?;
            let heights = Vec::from_iter(soundings.outputs.iter().map(|row| row[0]));
            let ln_volume = ln_extent(sides, point) + ln_shortfall;
            let visit = Visit { point, heights: &heights, ln_volume };
            terrain.visits.push(visit);
            Ok(self
                .ln_risk(visit, self.sampler.ln_densities(&cloud, soundings.closing.ln_plain)[0]))
        };
        let mut risk = ln_risk_at(&point)?;
        for (axis, side) in sides.iter().enumerate() {
            let (y, start) = (point[axis], side.ln_distance(point[axis]).clamp(-DEEPEST, DEEPEST));
            let at = |depth: f64| side.at_ln_distance(depth.copysign(start), y);
            // Most axes have no part in a layer, so the first step goes all of the way.
            let (mut inner, mut outer, mut next) = (TYPICAL, start.abs(), TYPICAL);
            while outer > inner + BRACKET.0 {
                point[axis] = at(next);
                match ln_risk_at(&point)? {
                    own if own > risk => (risk, outer) = (own, next),
                    _ => inner = next,
                }
                next = (inner * outer).sqrt();
            }
            point[axis] = if outer < start.abs() { at(outer) } else { y };
        }
        Ok(())
    }

    /// The evaluations to keep for [`sound_layers`](Self::sound_layers).
    pub(super) fn cost_of_layers(terrain: &Terrain) -> u64 {
        (((1 + BRACKET.1 * terrain.axes()) * MOST_MOVED) as u64).min(terrain.left / 8)
    }

    /// A wide search meets a layer at any depth, where its value stands for nothing, as one in a pole
    /// does. The mass of a layer lies where it ends, so this looks there.
    pub(super) fn sound_layers(&self, terrain: &mut Terrain) -> Result<(), Halt> {
        let (sides, mut open) = (terrain.sides, terrain.visits.clone());
        // What it would risk at its score, were it not for its depth.
        let ln_most_risk = |visit: Visit, ln_density: f64| {
            let most = self.ln_risk(Visit { ln_volume: -NOTHING, ..visit }, ln_density);
            if most == NOTHING {
                return NOTHING;
            }
            let most = most + visit.ln_volume - ln_extent(sides, visit.point);
            if most > self.ln_risk(visit, ln_density) + ln(OUTLIER) { most } else { NOTHING }
        };
        for _ in 0..MOST_MOVED {
            let Some((point, ln_volume)) = self.take(&mut open, ln_most_risk) else { break };
            self.move_inward(terrain, point, ln_volume)?;
        }
        Ok(())
    }
}
