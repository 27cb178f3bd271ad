//! The logarithm of an integral, which may itself be far outside the range of floats.

use std::f64::consts::LN_2;

use super::segment::CLEAR_OF_ZERO;
use super::{Caveat, Segment, Summary};
use crate::Error;
use crate::accumulate::Tally;
use crate::problem::Problem;

/// A score this large shows that the set-up never came near the peak, and may have been cut.
const FAR_ABOVE_THE_UNIT: f64 = 1e100;

impl Summary {
    /// As [`Summary::new`], for the logarithm of one positive output.
    pub(crate) fn of_logarithm(
        problem: &Problem,
        mut segments: Vec<Segment>,
        set_ups: [u64; 2],
    ) -> Result<Self, Error> {
        let exponent_of = |segment: &Segment| {
            let Tally::Sums(sums) = &segment.tally else { return 0 };
            let size = sums.outputs[0].largest().max(segment.offsets[0].abs());
            segment.scale.exponent + libm::frexp(segment.scale.fraction).1 + libm::frexp(size).1
        };
        let is_out_of_range = segments.iter().any(|segment| {
            matches!(&segment.tally, Tally::Sums(sums) if sums.outputs[0].largest() > FAR_ABOVE_THE_UNIT)
        });
        let exponent = segments.iter().map(exponent_of).max().unwrap_or(0);
        for segment in &mut segments {
            // One that is nothing beside another must still not underflow.
            let shortfall = exponent.saturating_sub(exponent_of(segment));
            segment.scale.exponent += (shortfall - 500).max(0) - exponent;
        }
        let mut summary = Self::new(problem, 1, &segments, &[], set_ups)?;
        let (reading, ln_unit) = (&mut summary.readings[0], f64::from(exponent) * LN_2);
        let estimate = &mut reading.estimate;
        let size = estimate.value.max(0.0);
        // Near zero, the relative error is not that of the logarithm.
        if size < CLEAR_OF_ZERO * estimate.std_error && !segments.is_empty() || is_out_of_range {
            estimate.caveat = estimate.caveat.or(Some(Caveat::FewSamplesDominate));
            reading.is_borderline = false;
        }
        estimate.value = libm::log(size) + ln_unit;
        let rounding = f64::EPSILON * ln_unit.abs();
        let relative =
            |error: f64| if size > 0.0 { error / size + rounding } else { f64::INFINITY };
        (estimate.std_error, reading.floor) =
            (relative(estimate.std_error), relative(reading.floor));
        Ok(summary)
    }
}
