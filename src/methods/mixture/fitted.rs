//! What a mode search leaves to the rest of the run, and the plan that follows from it.

use std::sync::Arc;

use super::proposal::{Proposal, Sampler};
use crate::Method;
use crate::engine::{Design, Measured, Plan, Transform};
use crate::math::exp;
use crate::methods::UNSEEN_REGION;
use crate::points::Sequence;
use crate::problem::Problem;
use crate::report::ErrorBudget;
use crate::simd::LANES;

/// Plain points can stand in for modes that were not fitted if they give this many effective
/// samples.
const HITS: f64 = 20.0;
/// A region in which fewer plain points than this are expected was found by its scale or its place.
/// It is then no evidence that others like it exist.
const LEAST_HITS: f64 = 0.01;
/// A mode that plain points meet less than once in a run may be missed in every replicate. The
/// error bar allows for this many samples of one.
const UNSEEN_SAMPLES: f64 = 1.5;

#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Fitted {
    pub proposal: Arc<Proposal>,
    /// The relative variance of the mixture's scores, and that of plain points.
    pub variance: f64,
    pub plain_variance: f64,
    /// The latter for each output alone.
    pub plain_variances: Vec<f64>,
    /// For each output, the logarithm of its mean size.
    pub ln_masses: Vec<f64>,
    /// The logarithm of a typical value where the integrand has its mass.
    pub ln_typical: f64,
    /// Whether some value was not finite. Only the mixture knows where that can be ignored.
    pub has_non_finite: bool,
    /// Whether it found a region with sharp edges in a finite box.
    pub has_regions: bool,
    /// Whether it ended with no evidence that it has every mode and the whole of every ridge.
    pub is_unfinished: bool,
}

impl Fitted {
    /// How many parts of the mixture want a slot.
    pub(crate) fn parts(&self) -> usize {
        self.proposal.parts()
    }

    /// Whether no other method could sample the integrand, which is not finite somewhere that only this one
    /// knows to be negligible, or has its mass where their weights would leave the range of floats.
    pub(crate) fn is_indispensable(&self) -> bool {
        self.has_non_finite || self.proposal.exponent != 0
    }

    /// The centre of each mode, in unconstrained coordinates.
    pub(crate) fn modes(&self) -> Vec<Vec<f64>> {
        self.proposal.supports.iter().map(|support| support.frame.centre.clone()).collect()
    }

    /// The points that a replicate needs to sample each part of the mixture about by its share.
    pub(crate) fn least_points(&self) -> u64 {
        (LANES * self.proposal.slots() / 2) as u64
    }

    /// For replicates of so many `points`.
    pub(crate) fn plan<'p>(
        self: &Arc<Self>,
        problem: &Problem,
        constants: &[f64],
        points: u64,
    ) -> Plan<'p> {
        let (axes, slots) =
            (problem.axes.len(), self.proposal.slots().min(points as usize / LANES));
        let sampler = Arc::new(Sampler::new(&problem.axes, self.proposal.clone(), slots));
        let design = Design {
            slots: sampler.slot_parts.clone(),
            thinning: exp(-sampler.ln_density(&vec![0.0; axes])).min(slots as f64),
            // The spare axis is for the radius.
            ..Design::new(Some(Sequence::Sobol), axes + 1)
        };
        let (fitted, transform) = (self.clone(), Box::new(sampler.clone()));
        Plan {
            error_budget: vec![Box::new(move |measured| fitted.error_budget(&sampler, measured))],
            exponent: self.proposal.exponent,
            ..Plan::new(problem, Method::Peaks, design, Some(transform), constants)
        }
    }

    fn error_budget(
        &self,
        sampler: &Sampler,
        &Measured { plan, sums, output, .. }: &Measured,
    ) -> ErrorBudget {
        let (count, mass) = (sums.count as f64, exp(self.ln_masses[output] - plan.ln_unit()));
        // A region that plain points meet may have another beside it, which they did not.
        let hits = count / (1.0 + self.plain_variance);
        let like_those_seen =
            if self.has_regions && hits > LEAST_HITS { mass * UNSEEN_REGION / hits } else { 0.0 };
        let has_more = self.is_unfinished
            && self.plain_variances[output] * HITS > count * sampler.plain_share()
            || self.proposal.supports.iter().any(|support| support.is_unbounded);
        // The samples may have found far more than the search did.
        let as_much_again = mass.max(sums.outputs[output].mean(sums.count).abs());
        ErrorBudget {
            unseen: like_those_seen + mass * (UNSEEN_SAMPLES / count + sampler.unsampled()),
            unexplained: if has_more { as_much_again } else { 0.0 },
            remainder: None,
        }
    }
}
