//! Holding every value that the hunt has met against the mixture.

use std::sync::Arc;

use super::layers::{self, Suspect};

use crate::adapt::terrain::{Halt, NOTHING, Terrain};
use crate::adapt::visits::{Visit, Visits, ln_extent};
use crate::math::ln;
use crate::transform::{Axis, Closing, Cloud, Frame, Peaks, Sampler};

/// A point is left out if its score would be this many times the mean.
const OUTLIER: f64 = 16.0;
/// One that can cost less than this share of one mean score is not worth a peak.
const LEAST_RISK: f64 = 0.5;
/// Up to so many deep points are followed inward.
const MOST_FOLLOWED: usize = 3;

/// What a density is expected to explain.
pub(super) struct Audit<'m> {
    /// With none, the points are uniform over the domain's own variables.
    sampler: Option<Sampler>,
    /// For each output, the logarithm of its mean score.
    ln_means: &'m [f64],
    /// For each output, the logarithm of the count of samples, for each unit of the density.
    ln_counts: Vec<f64>,
}

impl<'m> Audit<'m> {
    /// For `count` samples of a mixture.
    pub(super) fn new(sides: &[Axis], mixture: &Peaks, ln_masses: &'m [f64], count: u64) -> Self {
        let sampler = Some(Sampler::new(sides, Arc::new(mixture.clone()), mixture.turns()));
        Self { sampler, ln_means: ln_masses, ln_counts: vec![ln(count as f64); ln_masses.len()] }
    }

    /// For points that are everywhere as dense as `count` of them would be on the mass. These explain
    /// only values that are like the typical ones there, where heavy tails explain any that is deep.
    pub(super) fn of_values(ln_values: &'m [f64], ln_masses: &[f64], count: u64) -> Self {
        let outputs = ln_values.iter().zip(ln_masses);
        let ln_counts = outputs.map(|(value, mass)| ln(count as f64) + value - mass).collect();
        Self { sampler: None, ln_means: ln_values, ln_counts }
    }

    fn ln_densities(&self, cloud: &Cloud, closing: Closing) -> Vec<f64> {
        match &self.sampler {
            Some(sampler) => sampler.ln_densities(cloud, closing.ln_plain),
            None => closing.ln_jacobians,
        }
    }

    /// The largest risk to an output, in that output's mean scores, and which output that is.
    fn ln_risk(&self, visit: Visit, ln_density: f64) -> (f64, usize) {
        let risk = |(output, (ln_mean, &ln_count)): (usize, (&f64, &f64))| {
            let height = visit.heights[output];
            let is_left_out = height > NOTHING && height - ln_density - ln_mean > ln(OUTLIER);
            is_left_out
                .then(|| (visit.ln_risk(output, ln_density, ln_count) + ln_count - ln_mean, output))
        };
        let outputs = self.ln_means.iter().zip(&self.ln_counts).enumerate();
        outputs.filter_map(risk).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((NOTHING, 0))
    }

    /// Takes out the visit that has the highest `ln_risk`, and drops those that have next to none.
    fn take(
        &self,
        open: &mut Visits,
        ln_risk: impl Fn(Visit, f64) -> (f64, usize),
    ) -> Option<Suspect> {
        let (cloud, closing) = open.cloud();
        let (ln_densities, mut risks) = (self.ln_densities(&cloud, closing), Vec::new());
        open.retain(|index, visit| {
            let (risk, output) = ln_risk(visit, ln_densities[index]);
            risks.extend((risk > ln(LEAST_RISK)).then_some((risk, output)));
            risk > ln(LEAST_RISK)
        });
        let worst = (0..risks.len()).max_by(|&a, &b| risks[a].0.total_cmp(&risks[b].0))?;
        let Visit { point, heights, ln_volume } = open.get(worst);
        let suspect = Suspect {
            point: point.to_vec(),
            heights: heights.to_vec(),
            ln_volume,
            output: risks[worst].1,
        };
        open.retain(|index, _| index != worst);
        Some(suspect)
    }

    /// Takes out the point that may cost the most, and drops those that are explained.
    pub(super) fn worst(&self, open: &mut Visits) -> Option<Suspect> {
        self.take(open, |visit, ln_density| self.ln_risk(visit, ln_density))
    }

    /// The evaluations to keep for [`sound_layers`](Self::sound_layers).
    pub(super) fn cost_of_layers(terrain: &Terrain) -> u64 {
        ((layers::STEPS * terrain.axes() * MOST_FOLLOWED) as u64).min(terrain.left / 8)
    }

    /// Follows inward the points that would risk most at their scores, were it not for their depth.
    pub(super) fn sound_layers(&self, terrain: &mut Terrain, summit: &Frame) -> Result<(), Halt> {
        let (sides, mut open) = (terrain.sides, terrain.visits.clone());
        let ln_most_risk = |visit: Visit, ln_density: f64| {
            let (most, output) = self.ln_risk(Visit { ln_volume: -NOTHING, ..visit }, ln_density);
            if most == NOTHING {
                return (most, output);
            }
            let most = most + visit.ln_volume - ln_extent(sides, visit.point);
            let is_deep = most > self.ln_risk(visit, ln_density).0 + ln(OUTLIER);
            (if is_deep { most } else { NOTHING }, output)
        };
        for _ in 0..MOST_FOLLOWED {
            let Some(suspect) = self.take(&mut open, ln_most_risk) else { break };
            let layer = layers::follow_inward(terrain, suspect, summit)?;
            // Its other points would lead to the same place.
            let ln_jacobians = open.cloud().1.ln_jacobians;
            open.retain(|index, visit| !layer.holds(sides, visit, ln_jacobians[index]));
        }
        Ok(())
    }
}
