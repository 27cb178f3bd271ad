//! Checks the proposal against every value that the mode search has met.

use std::sync::Arc;

use super::layers::{self, Layer};
use super::proposal::{Proposal, Sampler};
use crate::domain::{Axis, Block, Frame, Jacobians};
use crate::math::{ln, sort_by_key};
use crate::set_up::{Halt, LN_ZERO, Target, Visit, Visits, ln_extent};

/// A point is unexplained if its score would be this many times the mean, far above a good fit's.
const OUTLIER: f64 = 16.0;
/// A point that can change the sum of scores by less than this many mean scores is not worth a
/// component.
const LEAST_RISK: f64 = 0.5;
/// At most this many layers are followed, since each takes several evaluations for each axis.
const MOST_FOLLOWED: usize = 3;

/// A visit that a density does not explain.
pub(super) struct Unexplained {
    pub point: Vec<f64>,
    pub ln_densities: Vec<f64>,
}

/// A sampling density, and the scores that it is expected to give.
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

    /// For uniform points that are as dense as `count` points on the mass. These explain only
    /// values like the typical ones, whereas a proposal's heavy tails explain any value near a
    /// bound.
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

    /// Takes out the visit that may cost the most, and drops those that are explained.
    pub(super) fn worst(&self, pending: &mut Visits) -> Option<Unexplained> {
        let (block, jacobians) = pending.block();
        let (ln_proposals, mut risks) = (self.ln_densities(&block, jacobians), Vec::new());
        pending.retain(|index, visit| {
            let risk = self.ln_risk(visit, ln_proposals[index]).0;
            risks.extend((risk > ln(LEAST_RISK)).then_some(risk));
            risk > ln(LEAST_RISK)
        });
        let worst = (0..risks.len()).max_by(|&a, &b| risks[a].total_cmp(&risks[b]))?;
        let Visit { point, ln_densities, .. } = pending.get(worst);
        let unexplained =
            Unexplained { point: point.to_vec(), ln_densities: ln_densities.to_vec() };
        pending.retain(|index, _| index != worst);
        Some(unexplained)
    }

    /// The evaluations to keep for [`follow_layers`](Self::follow_layers).
    pub(super) fn cost_of_layers(target: &Target) -> u64 {
        ((layers::STEPS * target.axes() * MOST_FOLLOWED) as u64).min(target.left / 8)
    }

    /// Follows inward the visits with large scores that carry little risk only because they lie so
    /// near to a bound, or so far out.
    pub(super) fn follow_layers(&self, target: &mut Target, mode: &Frame) -> Result<(), Halt> {
        let (sides, visits) = (target.sides, target.visits.clone());
        let (block, jacobians) = visits.block();
        let ln_jacobians = jacobians.ln_jacobians.clone();
        let if_deep = |(index, (visit, ln_proposal)): (usize, (Visit, f64))| {
            let (most, output) = self.ln_risk(Visit { ln_volume: -LN_ZERO, ..visit }, ln_proposal);
            if most == LN_ZERO {
                return None;
            }
            let most = most + visit.ln_volume - ln_extent(sides, visit.point);
            let least = (self.ln_risk(visit, ln_proposal).0 + ln(OUTLIER)).max(ln(LEAST_RISK));
            (most > least).then_some((most, index, output))
        };
        let all = visits.iter().zip(self.ln_densities(&block, jacobians)).enumerate();
        let (mut deep, mut layers) = (Vec::from_iter(all.filter_map(if_deep)), Vec::<Layer>::new());
        sort_by_key(&mut deep, |own| own.0);
        while layers.len() < MOST_FOLLOWED
            && let Some((_, index, output)) = deep.pop()
        {
            // Another point of a known layer would lead to the same place.
            let (visit, ln_jacobian) = (visits.get(index), ln_jacobians[index]);
            if !layers.iter().any(|layer| layer.holds(sides, visit, ln_jacobian)) {
                layers.push(layers::follow_inward(target, (visit, ln_jacobian), output, mode)?);
            }
        }
        Ok(())
    }
}
