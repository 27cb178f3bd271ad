//! Sums of numbers that are given by their logarithms.

use super::{Lanes, exp_within_range, ln_of_normal};
use crate::simd::*;

/// A term that is e^this times smaller than another is still a normal float beside it.
const WIDEST_GAP: f64 = 700.0;

/// A streaming log-sum-exp for each of some points, whose count is a multiple of eight. Each sum is
/// exp(`ln_largest`) × `multiples`, so a term costs one exponential and no logarithm.
pub(crate) struct LogSums {
    /// The logarithm of the largest term.
    pub ln_largest: Vec<f64>,
    /// The sum over that term, from 1 to the number of terms.
    pub multiples: Vec<f64>,
}

impl LogSums {
    /// Sums of one term each.
    pub(crate) fn new(ln_terms: Vec<f64>) -> Self {
        Self { multiples: vec![1.0; ln_terms.len()], ln_largest: ln_terms }
    }

    /// Adds exp(`ln_term` + `ln_factor`) to each sum.
    pub(crate) fn add(&mut self, ln_terms: &[f64], ln_factor: f64) {
        let sums = vectors(&mut self.ln_largest).iter_mut().zip(vectors(&mut self.multiples));
        vectorised!(simd => for ((largest, multiples), terms) in sums.zip(ln_terms.as_chunks().0) {
            let (old, new) = (load(simd, largest), load(simd, terms) + ln_factor);
            let ratio = exp_within_range((-(old - new).abs()).within(-WIDEST_GAP, 0.0));
            let multiple = load(simd, multiples);
            new.simd_gt(old).select(multiple * ratio + 1.0, multiple + ratio).store_array(multiples);
            old.max(new).store_array(largest);
        });
    }

    /// The logarithm of each sum.
    pub(crate) fn ln(mut self) -> Vec<f64> {
        multiply_in_logs(&mut self.ln_largest, 1.0, &self.multiples);
        self.ln_largest
    }
}

/// Adds `power` × ln(factor) to each of some `logs`. The factors must be positive and normal.
pub(crate) fn multiply_in_logs(logs: &mut [f64], power: f64, factors: &[f64]) {
    vectorised!(simd => for (logs, factors) in vectors(logs).iter_mut().zip(factors.as_chunks().0) {
        (ln_of_normal(load(simd, factors)) * power + load(simd, logs)).store_array(logs);
    });
}
