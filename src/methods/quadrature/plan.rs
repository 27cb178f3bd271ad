//! Where a partition meets the engine: its plan, the size of its measurement, and when to abandon
//! that measurement and refine further.

use std::sync::Arc;

use super::piecewise::{Piecewise, Residuals};
use super::{Goal, Partition, Sample};
use crate::Method;
use crate::engine::{Design, Measurement, Plan, Review, floor_power_of_two};
use crate::problem::Problem;

/// A run with a tolerance first measures with four replicates of eight points, which confirm cells
/// that are already good enough.
const CONFIRMING_SAMPLES: u64 = 32;
/// If sampling has real work to do, so few would let it stop by luck, and it starts with this many.
const FIRST_SAMPLES: u64 = 128;
/// Going back to the cells needs room for a few of them and a new measurement.
const LEAST_TO_REOPEN: u64 = 256;
/// A partition starts again if its budget is this many times what it has spent and was planned for.
/// At most a quarter is then wasted.
const FAR_LARGER: u64 = 4;
/// Replicates of exact cells show only rounding, and each costs a pass over every cell, so this
/// many are enough.
const FEW_REPLICATES: u64 = 4;
/// The budget must still hold this many replicates, since up to one of them is left unspent.
const REPLICATES_IN_A_BUDGET: u64 = 16;

impl Partition {
    pub(crate) fn plan<'p>(self: &Arc<Self>, problem: &Problem, constants: &[f64]) -> Plan<'p> {
        let (partition, control) = (self.clone(), self.control(&self.line));
        let points = Design { is_stratified: true, ..Design::new(None, 1) };
        let transform = Box::new(Residuals(control.clone()));
        let mut plan = Plan::new(problem, Method::Adaptive, points, Some(transform), constants);
        plan.control_variate.integrals = control.integrals.clone();
        plan.control_variate.expected = control.expected.clone();
        plan.volume = self.line.scale();
        plan.error_budget
            .push(Box::new(move |measured| partition.error_budget(&control, measured)));
        plan
    }

    /// The measurement for a run that has made `spent` evaluations, and has so many `left`.
    pub(crate) fn measurement(&self, goal: &Goal, spent: u64, left: u64) -> Measurement {
        let len = goal.tolerance.map_or(left, |tolerance| {
            let least = tolerance.min_evaluations;
            if self.is_first_try() { CONFIRMING_SAMPLES } else { self.with_effort(FIRST_SAMPLES) }
                .max(2 * least.saturating_sub(spent))
                .max(if self.fills_bins { least } else { 0 })
                .min(left)
        });
        let usual = Measurement::replicated(spent, len, len);
        if !self.is_exact(&self.line) || self.fills_bins {
            return usual;
        }
        let most = (len / FEW_REPLICATES).min(goal.budget / REPLICATES_IN_A_BUDGET);
        Measurement::of_points(spent, floor_power_of_two(most).max(usual.planned_points), len)
    }

    /// A copy that is ready for more refinement, if a finished pass of the measurement shows that
    /// it would pay: the budget has grown, or a tolerance was missed for a cause that cells can
    /// remove.
    pub(crate) fn reopened(&self, review: &Review) -> Option<Self> {
        let &Review { measured, left, tolerance, .. } = review;
        if !review.has_ended_a_pass || left < LEAST_TO_REOPEN.max(measured) {
            return None;
        }
        let (line, control) = (&self.line, self.control(&self.line));
        let mut outputs = review.sums.outputs.iter().zip(&control.expected);
        let exceeds_bounds = outputs.any(|(moments, &expected)| moments.largest() > expected);
        // New cells must be able to afford all that the old ones did, and far more.
        let is_far_larger = left / (FAR_LARGER - 1) >= self.planned.max(self.spent + measured);
        let pays = match tolerance {
            None => !self.is_rough(),
            Some(_) => {
                self.is_first_try() || self.could_refine(line) || exceeds_bounds && !self.is_rough()
            }
        };
        (pays || is_far_larger).then(|| {
            let mut partition = self.clone();
            partition.reopen(
                measured,
                extremes(&control, review),
                exceeds_bounds || tolerance.is_none(),
            );
            if is_far_larger {
                partition.restart(line, left);
            }
            partition
        })
    }
}

/// The most extreme samples of a pass.
fn extremes(control: &Piecewise, review: &Review) -> Vec<Sample> {
    let mut samples = Vec::new();
    for (output, moments) in review.sums.outputs.iter().enumerate() {
        for (tail, score) in moments.tails.iter().zip([moments.min, moments.max]) {
            let x = tail.scores.first().map(|_| review.pipeline.point(tail.farthest)[0]);
            samples.extend(x.map(|x| Sample {
                x,
                output,
                value: control.value_of(x, output, score),
            }));
        }
    }
    samples
}
