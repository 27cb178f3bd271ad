//! Holding every value that the hunt has met against the mixture.

use std::sync::Arc;

use super::layers::{self, Suspect};

use super::proposal::{Proposal, Sampler};
use crate::domain::{Axis, Block, Frame, Jacobians};
use crate::math::ln;
use crate::set_up::{Halt, LN_ZERO, Target};
use crate::set_up::{Visit, Visits, ln_extent};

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
    pub(super) fn new(
        sides: &[Axis],
        proposal: &Proposal,
        ln_masses: &'m [f64],
        count: u64,
    ) -> Self {
        let sampler = Some(Sampler::new(sides, Arc::new(proposal.clone()), proposal.slots()));
        Self { sampler, ln_means: ln_masses, ln_counts: vec![ln(count as f64); ln_masses.len()] }
    }

    /// For points that are everywhere as dense as `count` of them would be on the mass. These explain
    /// only values that are like the typical ones there, where heavy tails explain any that is deep.
    pub(super) fn of_values(ln_values: &'m [f64], ln_masses: &[f64], count: u64) -> Self {
        let outputs = ln_values.iter().zip(ln_masses);
        let ln_counts = outputs.map(|(value, mass)| ln(count as f64) + value - mass).collect();
        Self { sampler: None, ln_means: ln_values, ln_counts }
    }

    fn ln_densities(&self, block: &Block, jacobians: Jacobians) -> Vec<f64> {
        match &self.sampler {
            Some(sampler) => sampler.ln_densities(block, jacobians.ln_plain),
            None => jacobians.ln_jacobians,
        }
    }

    /// The largest risk to an output, in that output's mean scores, and which output that is.
    fn ln_risk(&self, visit: Visit, ln_proposal: f64) -> (f64, usize) {
        let risk = |(output, (ln_mean, &ln_count)): (usize, (&f64, &f64))| {
            let ln_density = visit.ln_densities[output];
            let is_left_out =
                ln_density > LN_ZERO && ln_density - ln_proposal - ln_mean > ln(OUTLIER);
            is_left_out.then(|| {
                (visit.ln_risk(output, ln_proposal, ln_count) + ln_count - ln_mean, output)
            })
        };
        let outputs = self.ln_means.iter().zip(&self.ln_counts).enumerate();
        outputs.filter_map(risk).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((LN_ZERO, 0))
    }

    /// Takes out the visit that has the highest `ln_risk`, and drops those that have next to none.
    fn take(
        &self,
        open: &mut Visits,
        ln_risk: impl Fn(Visit, f64) -> (f64, usize),
    ) -> Option<Suspect> {
        let (block, jacobians) = open.block();
        let (ln_proposals, mut risks) = (self.ln_densities(&block, jacobians), Vec::new());
        open.retain(|index, visit| {
            let (risk, output) = ln_risk(visit, ln_proposals[index]);
            risks.extend((risk > ln(LEAST_RISK)).then_some((risk, output)));
            risk > ln(LEAST_RISK)
        });
        let worst = (0..risks.len()).max_by(|&a, &b| risks[a].0.total_cmp(&risks[b].0))?;
        let Visit { point, ln_densities, ln_volume } = open.get(worst);
        let suspect = Suspect {
            point: point.to_vec(),
            ln_densities: ln_densities.to_vec(),
            ln_volume,
            output: risks[worst].1,
        };
        open.retain(|index, _| index != worst);
        Some(suspect)
    }

    /// Takes out the point that may cost the most, and drops those that are explained.
    pub(super) fn worst(&self, open: &mut Visits) -> Option<Suspect> {
        self.take(open, |visit, ln_proposal| self.ln_risk(visit, ln_proposal))
    }

    /// The evaluations to keep for [`follow_layers`](Self::sound_layers).
    pub(super) fn cost_of_layers(target: &Target) -> u64 {
        ((layers::STEPS * target.axes() * MOST_FOLLOWED) as u64).min(target.left / 8)
    }

    /// Follows inward the points that would risk most at their scores, were it not for their depth.
    pub(super) fn follow_layers(&self, target: &mut Target, mode: &Frame) -> Result<(), Halt> {
        let (sides, mut open) = (target.sides, target.visits.clone());
        let ln_most_risk = |visit: Visit, ln_proposal: f64| {
            let (most, output) = self.ln_risk(Visit { ln_volume: -LN_ZERO, ..visit }, ln_proposal);
            if most == LN_ZERO {
                return (most, output);
            }
            let most = most + visit.ln_volume - ln_extent(sides, visit.point);
            let is_deep = most > self.ln_risk(visit, ln_proposal).0 + ln(OUTLIER);
            (if is_deep { most } else { LN_ZERO }, output)
        };
        for _ in 0..MOST_FOLLOWED {
            let Some(suspect) = self.take(&mut open, ln_most_risk) else { break };
            let layer = layers::follow_inward(target, suspect, mode)?;
            // Its other points would lead to the same place.
            let ln_jacobians = open.block().1.ln_jacobians;
            open.retain(|index, visit| !layer.holds(sides, visit, ln_jacobians[index]));
        }
        Ok(())
    }
}
