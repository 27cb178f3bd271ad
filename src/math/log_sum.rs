//! Sums of numbers that are given by their logarithms.

use super::{Lanes, exp_within_range, ln_of_normal};
use crate::simd::*;

/// A term that is e^this times smaller than another is still a normal float beside it.
const WIDEST_GAP: f64 = 700.0;

/// Makes each sum the logarithm of exp(sum) + exp(term + `ln_factor`).
pub(crate) fn add_in_logs(sums: &mut [f64], terms: &[f64], ln_factor: f64) {
    vectorised!(simd => for (sums, terms) in vectors(sums).iter_mut().zip(terms.as_chunks().0) {
        let (sum, term) = (load(simd, sums), load(simd, terms) + ln_factor);
        let ratio = exp_within_range((-(sum - term).abs()).within(-WIDEST_GAP, 0.0));
        (sum.max(term) + ln_of_normal(ratio + 1.0)).store_array(sums);
    });
}
