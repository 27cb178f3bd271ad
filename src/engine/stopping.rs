//! The sequential stopping rule: whether a run is accurate enough, and when to check again.
//!
//! Stopping at the first check that looks good would pick the runs whose error bar is too small.
//! Each rule here guards against one cause of that. All depend on the samples alone, so that a run
//! stops at the same sample on any number of threads.

use super::Tolerance;
use crate::Caveat;
use crate::report::{OutputEstimate, Summary};

/// Fewer samples than this say too little about their variance to stop on.
const FIRST_CHECK: u64 = 256;
/// An early stop needs this factor to spare, since the variance may be underestimated.
const MARGIN: f64 = 1.02;
/// After a caveat, the samples must grow by more than this factor without another caveat.
const PROBATION: u64 = 2;
/// A tail that may have infinite variance is accepted if this many times its error bar fits.
const BORDERLINE_WIDENING: f64 = 2.0;
/// An output that a few samples dominate is accepted if this many times its interval fits `abs_tol`.
const DOMINATED_WIDENING: f64 = 30.0;
/// A run that cannot meet its tolerance still takes this many samples if they lower its error.
const BEST_EFFORT: u64 = 1 << 16;
/// Independent samples grow by at least this factor between checks, which narrows the interval by 2%.
const LEAST_GROWTH: f64 = 1.04;
/// They grow by at most this factor, since an early variance is too rough to extrapolate further.
const MOST_GROWTH: f64 = 8.0;
/// A caveat does not say how many samples would clear it, so they grow by this factor after one.
const GROWTH_AFTER_A_CAVEAT: f64 = 1.25;
/// Samples that all agree after this many times the least evaluations are those of a constant.
const CONSTANT_AFTER: u64 = 6;
/// A constant still gets this many times the least evaluations, or `BEST_EFFORT`, if they would meet
/// the tolerance. By default that reaches 1e-5, and takes under a million samples.
const LONGEST_WAIT: u64 = 100;
/// The value may yet move by this many standard errors, and a relative tolerance moves with it.
const SURELY_WITHIN: f64 = 4.0;
/// The ratio of a half-width to the tolerance is capped at this, because infinity means a caveat.
const LARGEST_EXCESS: f64 = 1e9;

#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Stopping {
    /// The count of measured samples at which the tolerance is checked next.
    pub next_check: u64,
    /// The count at the last check that found a caveat.
    pub last_caveat_at: u64,
}

pub(super) enum Verdict {
    /// No output holds the run up. One that has shown a single value may still miss the tolerance.
    Done,
    /// The tolerance is below what rounding allows.
    Unreachable,
    /// The worst half-width is this multiple of what is allowed. A caveat makes it infinite.
    Short(f64),
}

impl Stopping {
    /// Judges the estimates after `measured` samples, and widens their errors for an early stop.
    /// `is_early` is false once the budget is spent.
    pub(super) fn judge(
        &mut self,
        tolerance: &Tolerance,
        summary: &mut Summary,
        measured: u64,
        is_early: bool,
    ) -> Verdict {
        let any_varies = summary.outputs.iter().any(|estimated| !estimated.is_flat);
        let mut sound =
            summary.outputs.iter().filter(|estimated| estimated.estimate.caveat().is_none());
        let any_is_sound = sound.any(|estimated| !estimated.is_flat);
        let (mut worst, mut is_unreachable, mut may_improve) = (0.0f64, false, false);
        let longest_wait = LONGEST_WAIT.saturating_mul(tolerance.min_evaluations).max(BEST_EFFORT);
        for estimated in &mut summary.outputs {
            let size = estimated.estimate.value().abs();
            // Student's quantile is slow, so the half-width is computed once and then scaled.
            let (half_width, std_error) =
                (estimated.estimate.half_width(tolerance.level), estimated.estimate.std_error());
            let excess_of = |estimated: &OutputEstimate| {
                let widening = (estimated.estimate.std_error() / std_error).max(1.0);
                excess(tolerance, estimated, half_width * widening)
            };
            let least_half_width = half_width * (estimated.floor / std_error);
            let largest_size = size + SURELY_WITHIN * estimated.estimate.std_error();
            let is_below_rounding = least_half_width > tolerance.allowed(largest_size);
            // An output that has shown just one value does not hold up those that vary, and one that
            // is not zero is taken for a constant in the end. Its error falls as 1 / n, which tells
            // whether the tolerance is near enough to go on for.
            let is_constant = size > 0.0
                && !is_below_rounding
                && measured >= CONSTANT_AFTER.saturating_mul(tolerance.min_evaluations);
            if estimated.is_flat
                && estimated.estimate.caveat() != Some(Caveat::StagesDisagree)
                && (is_constant || any_varies && tolerance.allowed(size) > 0.0)
                && measured as f64 * excess_of(estimated) > longest_wait as f64
            {
                continue;
            }
            if is_early {
                estimated.allow_for_luck();
            }
            let widened = estimated.widened(BORDERLINE_WIDENING);
            if estimated.is_borderline && MARGIN * excess_of(&widened) <= 1.0 {
                *estimated = widened;
            }
            // As with zeros, a few hits on a rare event need not hold up the outputs that matter.
            if any_is_sound
                && estimated.estimate.caveat() == Some(Caveat::FewSamplesDominate)
                && DOMINATED_WIDENING * half_width <= tolerance.absolute
            {
                continue;
            }
            let own = excess_of(estimated);
            if own.is_infinite() && !estimated.is_borderline {
                self.last_caveat_at = measured;
            }
            is_unreachable |= is_below_rounding;
            // More samples help only while the error is well above its rounding floor.
            may_improve |= own > 1.0 && estimated.estimate.std_error() > 2.0 * estimated.floor;
            worst = worst.max(own);
        }
        let margin = if is_early { MARGIN } else { 1.0 };
        if margin * worst <= 1.0
            && (self.last_caveat_at == 0 || measured > PROBATION * self.last_caveat_at)
        {
            Verdict::Done
        } else if is_unreachable && (measured >= BEST_EFFORT || !may_improve) {
            Verdict::Unreachable
        } else {
            Verdict::Short(margin * worst)
        }
    }

    /// The first count from `least` on at which to check. Replicates are at their best, and are
    /// checked, after a power of two times `round` samples.
    pub(super) fn first_check(round: Option<u64>, least: u64) -> u64 {
        let least = least.max(FIRST_CHECK);
        round.map_or(least, |round| least.div_ceil(round).next_power_of_two().saturating_mul(round))
    }

    /// The count at which to check next, after `measured` samples fell short by `excess`.
    pub(super) fn check_after(round: Option<u64>, measured: u64, excess: f64) -> u64 {
        if round.is_some() {
            return Self::first_check(round, measured + 1);
        }
        // Theory asks for excess² times the samples. Going halfway there, on a log scale, needs few
        // checks and seldom overshoots.
        let follows_a_caveat = excess <= 1.0 || excess.is_infinite();
        let growth = if follows_a_caveat {
            GROWTH_AFTER_A_CAVEAT
        } else {
            excess.clamp(LEAST_GROWTH, MOST_GROWTH)
        };
        (measured as f64 * growth) as u64
    }
}

/// An output's half-width, as a multiple of what is allowed. Zeros alone may meet a tolerance,
/// since their error bar allows for a sample that differs, but no other caveat does.
fn excess(
    tolerance: &Tolerance,
    OutputEstimate { estimate, .. }: &OutputEstimate,
    half_width: f64,
) -> f64 {
    match (estimate.caveat(), half_width) {
        (None | Some(Caveat::OnlyZeros), 0.0) => 0.0,
        (None | Some(Caveat::OnlyZeros), half_width) => {
            (half_width / tolerance.allowed(estimate.value().abs())).min(LARGEST_EXCESS)
        }
        _ => f64::INFINITY,
    }
}
