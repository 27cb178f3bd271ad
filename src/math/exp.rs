//! eˣ = 2ᵏ eʳ, where k is the integer nearest x / ln 2.

use std::f64::consts::LOG2_E;

use super::{EXPONENT_BIAS, FRACTION_BITS, Lanes, ROUNDER, within};

/// Both halves of 2ᵏ are normal up to here. It lies far past underflow, so that a long tail is
/// a plain zero, and stays clear of the processor's slow path for subnormals.
const REACH: f64 = 1400.0;

/// The first part has 42 bits, so its product with k is exact.
const LN_2_PARTS: [f64; 2] = [0.6931471805598903, 5.497923018708371e-14];

/// A minimax fit of tanh(r / 2) by odd / even, lowest power first. The odd part ends in r⁵.
/// One division saves half of the operations that a polynomial needs.
const EVEN: [f64; 3] = [30265.22134477424, 3362.7022010706714, 30.0150055557037];
const ODD: [f64; 2] = [15132.61067238712, 420.3002111698047];

/// eˣ, within 4 ulp.
///
/// ```
/// use mcquad::math::exp;
///
/// assert!((exp(1.0) - std::f64::consts::E).abs() < 2e-15);
/// assert_eq!([exp(-1e3), exp(0.0), exp(1e3)], [0.0, 1.0, f64::INFINITY]);
/// ```
#[inline(always)]
#[must_use]
pub fn exp(x: f64) -> f64 {
    exp_within_range(within(x, REACH))
}

/// The same bits as [`exp`], for numbers or vectors of up to 1,400 in size.
#[inline(always)]
pub(crate) fn exp_within_range<T: Lanes>(x: T) -> T {
    // The low bits come to hold k + 1, and the biases of two exponents.
    const OFFSET: f64 = ROUNDER + (1 + 2 * EXPONENT_BIAS) as f64;
    let rounded = x * LOG2_E + OFFSET;
    let k = rounded - OFFSET;
    let r = (x - k * LN_2_PARTS[0]) - k * LN_2_PARTS[1];

    let square = r * r;
    let even = square * (square * EVEN[2] + EVEN[1]) + EVEN[0];
    let odd = r * (square * (square + ODD[1]) + ODD[0]);
    let half_exp_r = odd / (even - odd) + 0.5;

    // 2ᵏ⁺¹ may not fit a float. With two factors, the last product overflows or underflows as
    // it should.
    let exponents = rounded.bits_plus(0);
    let first = exponents >> 1;
    half_exp_r
        * T::with_bits(first << FRACTION_BITS)
        * T::with_bits((exponents - first) << FRACTION_BITS)
}
