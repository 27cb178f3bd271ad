//! Integrands that give their logarithm, whose integral may lie far outside the range of floats.
//!
//! Their values are exponentiated in a unit of 2ᵏ that the mode search picks. From there on they are
//! like any others, until the report takes the logarithm again.

use std::f64::consts::LN_2;

use crate::accumulate::Tally;
use crate::batch::{Batch, Values};
use crate::engine::LEAST_FOR_REPLICATES;
use crate::math::{exp, ln};
use crate::problem::Problem;
use crate::report::{CLEAR_OF_ZERO, Segment, Summary};
use crate::simd::*;
use crate::{Caveat, Error};

/// The largest logarithm that is accepted, in size. Its power of two then fits an `i32`.
const LARGEST_LN: f64 = 1e8;
/// A value is capped at e^this units, so that sums stay finite. It then dominates all others, and
/// the result gets a caveat.
const LARGEST_LN_VALUE: f64 = 400.0;
/// A weight is capped at e^this, so that it is finite and zero times it is zero.
const LARGEST_LN_WEIGHT: f64 = 700.0;
/// A score this large shows that the set-up never came near the peak, and it may have been capped.
const FAR_ABOVE_THE_UNIT: f64 = 1e100;
/// A segment is scaled to at least 2^−this of the largest, so that its squares do not underflow.
const MOST_SHORTFALL: i32 = 500;

/// What the integrand returns, and the result holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    Linear,
    Logarithmic,
}

impl Scale {
    /// A logarithm's unit comes from its set-up, for which a tiny budget has no room.
    pub(crate) fn check_budget(self, budget: u64) -> Result<(), Error> {
        if self == Self::Logarithmic && budget < LEAST_FOR_REPLICATES {
            return Err(Error::invalid("n", budget, "a logarithm needs at least 100 samples"));
        }
        Ok(())
    }

    /// The number that a value stands for.
    #[inline]
    pub(crate) fn linear(self, value: f64) -> f64 {
        if self == Self::Linear { value } else { exp(value) }
    }

    /// Whether that number is finite.
    #[inline]
    pub(crate) fn is_finite(self, value: f64) -> bool {
        value.is_finite() || self == Self::Logarithmic && value < 0.0
    }

    /// The logarithm of its distance from a `constant`, which is zero for a logarithm.
    #[inline(always)]
    pub(crate) fn ln_distance(self, value: f64, constant: f64) -> f64 {
        if self == Self::Linear { ln((value - constant).abs()) } else { value }
    }

    /// The power of two in which to count values whose logarithm is typically `ln_size`. If that is not
    /// known to be `at_the_peak`, the peak may yet be far higher.
    pub(crate) fn exponent(self, ln_size: f64, at_the_peak: bool) -> Result<i32, Error> {
        match self {
            Self::Linear => Ok(0),
            _ if ln_size > LARGEST_LN || ln_size < -LARGEST_LN && at_the_peak => {
                let rule = "its peak must be within ±10⁸: subtract a constant";
                Err(Error::invalid("ln_f(x)", ln_size, rule))
            }
            Self::Logarithmic => Ok((ln_size.max(-LARGEST_LN) / LN_2) as i32),
        }
    }

    /// Makes plain numbers of a batch's values and weights, whose products are then in the unit. NaN and +∞
    /// stay as they are.
    pub(crate) fn leave_logarithms(self, batch: &mut Batch, values: &mut Values, ln_unit: f64) {
        let ln_weights = batch.ln_weights.get(batch.used.clone()).unwrap_or_default();
        if self == Self::Logarithmic {
            // A huge value may have a tiny weight, and only their product fits a float.
            vectorised!(_ => {
                values.row(0).iter_mut().zip(ln_weights).for_each(#[inline(always)] |(value, own)| *value += own);
                for value in values.row(0) {
                    let size = exp((*value - ln_unit).min(LARGEST_LN_VALUE));
                    *value = if *value < f64::INFINITY { size } else { *value };
                }
            });
        } else if !ln_weights.is_empty() {
            vectorised!(_ => for (weight, own) in batch.weights[batch.used.clone()].iter_mut().zip(ln_weights) {
                *weight *= exp((own - ln_unit).min(LARGEST_LN_WEIGHT));
            });
        }
    }

    /// As [`Summary::new`], on this scale.
    pub(crate) fn summary(
        self,
        problem: &Problem,
        outputs: usize,
        segments: &mut [Segment],
        bounds: &[[f64; 2]],
        set_ups: [u64; 2],
    ) -> Result<Summary, Error> {
        match self {
            Self::Linear => Summary::new(problem, outputs, segments, bounds, set_ups),
            Self::Logarithmic => of_logarithm(problem, segments, set_ups),
        }
    }
}

fn of_logarithm(
    problem: &Problem,
    segments: &mut [Segment],
    set_ups: [u64; 2],
) -> Result<Summary, Error> {
    let exponent_of = |segment: &Segment| {
        let Tally::Sums(sums) = &segment.tally else { return 0 };
        let size = sums.outputs[0].largest().max(segment.offsets[0].abs());
        segment.scale.exponent + libm::frexp(segment.scale.fraction).1 + libm::frexp(size).1
    };
    let is_out_of_range = segments.iter().any(|segment| {
        matches!(&segment.tally, Tally::Sums(sums) if sums.outputs[0].largest() > FAR_ABOVE_THE_UNIT)
    });
    let exponent = segments.iter().map(exponent_of).max().unwrap_or(0);
    for segment in &mut *segments {
        let shortfall = exponent.saturating_sub(exponent_of(segment));
        segment.scale.exponent += (shortfall - MOST_SHORTFALL).max(0) - exponent;
    }
    let mut summary = Summary::new(problem, 1, segments, &[], set_ups)?;
    let (estimated, ln_unit) = (&mut summary.outputs[0], f64::from(exponent) * LN_2);
    let estimate = &mut estimated.estimate;
    let size = estimate.value.max(0.0);
    // Near zero, the relative error is not that of the logarithm.
    if size < CLEAR_OF_ZERO * estimate.std_error && !segments.is_empty() || is_out_of_range {
        estimate.caveat = estimate.caveat.or(Some(Caveat::FewSamplesDominate));
        estimated.is_borderline = false;
    }
    estimate.value = libm::log(size) + ln_unit;
    let rounding = f64::EPSILON * ln_unit.abs();
    let relative = |error: f64| if size > 0.0 { error / size + rounding } else { f64::INFINITY };
    (estimate.std_error, estimated.floor) =
        (relative(estimate.std_error), relative(estimated.floor));
    Ok(summary)
}
