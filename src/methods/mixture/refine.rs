//! The loop of population Monte Carlo, from the first fits to the final proposal.

use std::f64::consts::LN_2;
use std::sync::Arc;

use super::audit::Audit;
use super::iteration::Iteration;
use super::{Fitted, ModeSearch, non_finite};
use crate::domain::Axis;
use crate::set_up::Halt;

/// An iteration takes at most one part in this many of the budget, so that all of them take under a
/// third.
const ITERATION_PARTS: u64 = 32;
/// Fewer samples than this give moments too noisy to improve a fit.
const SHORTEST_ITERATION: u64 = 256;
/// This many samples fit a few components in a few dimensions, so the first iterations stop here.
const USUAL_ITERATION: u64 = 2_048;
/// A larger problem gets this many samples for each axis of each mode.
const SAMPLES_FOR_AN_AXIS: u64 = 64;
/// A fit that has not settled after this many iterations is unlikely to.
const MOST_ITERATIONS: usize = 10;
/// The loop ends once the refitted components hold less than this share of the integral.
const SETTLED: f64 = 0.02;
/// The least share of plain points in a finite box, where only they can meet what the search
/// missed.
const PLAIN_IN_A_BOX: f64 = 0.25;
/// The same over normal variables, where what the search missed is mostly too rare for them.
const PLAIN_OVER_NORMALS: f64 = 0.125;
/// The same with an infinite side, where they seldom land near any mass.
const PLAIN_IF_INFINITE: f64 = 0.06;
/// The same if the search is unfinished, or found sharp-edged regions, which no gradient leads to.
const HALF_PLAIN: f64 = 0.5;
/// The top of a normal density is at least e times its typical value. A plateau's is under e^this
/// times.
const PLATEAU: f64 = 0.5;
/// Weights within e^±this need no unit.
const ORDINARY_LN_WEIGHT: f64 = 300.0;

impl ModeSearch<'_, '_> {
    pub(super) fn iteration_len(&self) -> usize {
        let wanted = SAMPLES_FOR_AN_AXIS * (self.target.axes() * self.modes.len()) as u64;
        self.target.held(
            (self.budget / ITERATION_PARTS).clamp(SHORTEST_ITERATION, USUAL_ITERATION.max(wanted)),
        )
    }

    fn least_plain(&self) -> f64 {
        let sides = self.target.sides;
        if sides.iter().any(Axis::is_infinite) {
            PLAIN_IF_INFINITE
        } else if self.is_unfinished
            || !sides[0].is_normal() && self.modes.iter().any(|own| own.is_truncated)
        {
            HALF_PLAIN
        } else if sides[0].is_normal() {
            PLAIN_OVER_NORMALS
        } else {
            PLAIN_IN_A_BOX
        }
    }

    pub(super) fn refine(&mut self) -> Result<Option<Fitted>, Halt> {
        let (least_plain, mut last, mut non_finite) = (self.least_plain(), None, Vec::new());
        self.proposal.plain_share = self.modes.len() as f64 / 8.0;
        for count in 0..MOST_ITERATIONS {
            // Later iterations are longer, to see more of the tails.
            let wanted =
                ((self.iteration_len() as u64) << (count / 2)).min(self.budget / ITERATION_PARTS);
            let kept = non_finite::cost_of_ranges(self.target)
                + if count == 0 { Audit::cost_of_layers(self.target) } else { 0 };
            let left = self.target.left.saturating_sub(kept);
            let len = self.target.held(wanted.max(SHORTEST_ITERATION).min(left));
            if left < len as u64 || last.is_some() && 2 * len < self.iteration_len() {
                break;
            }
            let Some(iteration) =
                Iteration::new(self.target, &mut self.proposal, len, &mut non_finite)?
            else {
                break;
            };
            let refitted = iteration.improve(&mut self.proposal);
            let is_settled = refitted < SETTLED;
            if count == 0 {
                self.with_reserve(0, |search| search.follow_layers(&iteration))?;
            }
            let has_grown = self.cover(&iteration)?;
            last = Some(iteration);
            if is_settled && !has_grown {
                break;
            }
        }
        non_finite::check(self.target, &self.proposal, non_finite)?;
        let Some(iteration) = last else { return Ok(None) };
        let is_unfinished = self.is_unfinished
            || self.has_unconverged_mode
            || self.has_unfollowed_ridges(&iteration);
        let (target, modes) = (&mut *self.target, &self.modes);
        let mut proposal = std::mem::take(&mut self.proposal);
        let fitted = proposal.components.iter().flat_map(|component| component.shares).sum::<f64>();
        proposal.plain_share = (1.0 - fitted).max(fitted * least_plain / (1.0 - least_plain));
        let has_constant = target.constants.iter().any(|&constant| constant != 0.0);
        if iteration.ln_weight.abs() > ORDINARY_LN_WEIGHT && !has_constant {
            proposal.exponent = (iteration.ln_weight / LN_2) as i32;
        }
        let ln_value = target.sum(&iteration.ln_values);
        // On a plateau, the value at every mode is the typical one.
        let mut ln_tops =
            modes.iter().map(|own| own.ln_density - target.ln_jacobian(&own.frame.centre));
        let is_level = ln_tops.all(|ln_top| ln_top < ln_value + PLATEAU);
        let has_regions = target.is_finite_box() && is_level && iteration.sizes.contains(&0.0);
        Ok(Some(Fitted {
            proposal: Arc::new(proposal),
            variance: iteration.variance(),
            plain_variance: iteration.plain_variance(),
            ln_typical: iteration.ln_masses[0] - iteration.ln_weight,
            plain_variances: iteration.plain_variances,
            ln_masses: iteration.ln_masses,
            has_non_finite: target.has_non_finite(),
            has_regions,
            is_unfinished,
        }))
    }
}
