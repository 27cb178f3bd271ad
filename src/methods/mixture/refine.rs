//! From the first fits to the final mixture: how many rounds there are, and what they leave.

use std::f64::consts::LN_2;
use std::sync::Arc;

use super::audit::Audit;
use super::iteration::Iteration;
use super::{Fitted, ModeSearch, non_finite};
use crate::domain::Axis;
use crate::set_up::Halt;

/// A round takes one part in this many of the budget, within the bounds that follow.
const ITERATION_PARTS: u64 = 32;
const ITERATION_LEN: (u64, u64) = (256, 2_048);
/// Past that, it grows until it has this many samples for each axis of each peak.
const SAMPLES_FOR_AN_AXIS: u64 = 64;
const MOST_ITERATIONS: usize = 10;
/// The rounds end once the peaks that got a new fit hold less than this share of the integral.
const SETTLED: f64 = 0.02;
/// The least share of plain points on a finite box, where they alone can meet a feature that the
/// search did not; over normal variables; and on an infinite side, where they are mostly lost.
const LEAST_PLAIN: [f64; 3] = [0.25, 0.125, 0.06];
/// The same if there are regions, which show no flanks, or more peaks than were fitted.
const HALF_PLAIN: f64 = 0.5;
/// The top of a normal peak is at least e times its typical value, and a plateau's under e^this.
const PLATEAU: f64 = 0.5;
/// Weights within e^±this need no unit.
const ORDINARY_LN_WEIGHT: f64 = 300.0;

impl ModeSearch<'_, '_> {
    pub(super) fn iteration_len(&self) -> usize {
        let wanted = SAMPLES_FOR_AN_AXIS * (self.target.axes() * self.modes.len()) as u64;
        self.target.held(
            (self.budget / ITERATION_PARTS).clamp(ITERATION_LEN.0, ITERATION_LEN.1.max(wanted)),
        )
    }

    fn least_plain(&self) -> f64 {
        let sides = self.target.sides;
        if sides.iter().any(Axis::is_infinite) {
            LEAST_PLAIN[2]
        } else if self.is_unfinished
            || !sides[0].is_normal() && self.modes.iter().any(|own| own.is_truncated)
        {
            HALF_PLAIN
        } else {
            LEAST_PLAIN[usize::from(sides[0].is_normal())]
        }
    }

    pub(super) fn refine(&mut self) -> Result<Option<Fitted>, Halt> {
        let (least_plain, mut last, mut non_finite) = (self.least_plain(), None, Vec::new());
        self.proposal.plain_share = self.modes.len() as f64 / 8.0;
        for count in 0..MOST_ITERATIONS {
            // Later rounds are longer, to see more of the tails.
            let wanted =
                ((self.iteration_len() as u64) << (count / 2)).min(self.budget / ITERATION_PARTS);
            let kept = non_finite::cost_of_ranges(self.target)
                + if count == 0 { Audit::cost_of_layers(self.target) } else { 0 };
            let left = self.target.left.saturating_sub(kept);
            let len = self.target.held(wanted.max(ITERATION_LEN.0).min(left));
            if left < len as u64 || last.is_some() && 2 * len < self.iteration_len() {
                break;
            }
            let Some(round) =
                Iteration::new(self.target, &mut self.proposal, len, &mut non_finite)?
            else {
                break;
            };
            let refitted = round.improve(&mut self.proposal);
            let is_settled = refitted < SETTLED;
            if count == 0 {
                self.with_reserve(0, |search| search.follow_layers(&round))?;
            }
            let has_grown = self.cover(&round)?;
            last = Some(round);
            if is_settled && !has_grown {
                break;
            }
        }
        non_finite::check(self.target, &self.proposal, non_finite)?;
        let Some(round) = last else { return Ok(None) };
        let is_unfinished =
            self.is_unfinished || self.has_unconverged_mode || self.has_open_ridges(&round);
        let (target, modes) = (&mut *self.target, &self.modes);
        let mut proposal = std::mem::take(&mut self.proposal);
        let fitted = proposal.components.iter().flat_map(|component| component.shares).sum::<f64>();
        proposal.plain_share = (1.0 - fitted).max(fitted * least_plain / (1.0 - least_plain));
        let has_constant = target.constants.iter().any(|&constant| constant != 0.0);
        if round.ln_weight.abs() > ORDINARY_LN_WEIGHT && !has_constant {
            proposal.exponent = (round.ln_weight / LN_2) as i32;
        }
        let ln_value = target.sum(&round.ln_values);
        // On a plateau, the value at every summit is the typical one.
        let mut ln_tops =
            modes.iter().map(|own| own.ln_density - target.ln_jacobian(&own.frame.centre));
        let is_level = ln_tops.all(|ln_top| ln_top < ln_value + PLATEAU);
        let has_regions = target.is_finite_box() && is_level && round.sizes.contains(&0.0);
        Ok(Some(Fitted {
            proposal: Arc::new(proposal),
            variance: round.variance(),
            plain_variance: round.plain_variance(),
            ln_typical: round.ln_masses[0] - round.ln_weight,
            plain_variances: round.plain_variances,
            ln_masses: round.ln_masses,
            has_non_finite: target.has_non_finite(),
            has_regions,
            is_unfinished,
        }))
    }
}
