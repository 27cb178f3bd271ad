//! ln x = k ln 2 + 2 atanh s, where x = 2ᵏ m with m between √½ and √2, and s = (m − 1) / (m + 1).

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::lanes::Lanes;
use super::{EXPONENT_BIAS, FRACTION_BITS, two_to};

/// A minimax fit of (2 atanh s − 2s) / s³ in s², lowest power first.
const SERIES: [f64; 6] = [
    0.6666666666660208,
    0.40000000045737655,
    0.2857141810639031,
    0.2222330755152171,
    0.18125557684820046,
    0.16798515189767388,
];

/// An integer in the low bits of this float adds itself to the value.
const CARRIER: f64 = two_to(FRACTION_BITS as i64);

/// What separates k from an exponent field held in `CARRIER`.
const OFFSET: f64 = CARRIER + EXPONENT_BIAS as f64;

/// The natural logarithm, within 4 ulp.
///
/// ```
/// use mcquad::math::ln;
///
/// assert!((ln(10.0) - std::f64::consts::LN_10).abs() < 2e-15);
/// assert_eq!([ln(0.0), ln(1.0)], [f64::NEG_INFINITY, 0.0]);
/// assert!(ln(-1.0).is_nan());
/// ```
#[inline(always)]
#[must_use]
pub fn ln(x: f64) -> f64 {
    // This many doublings make any subnormal normal.
    const LIFT: i64 = FRACTION_BITS as i64;
    let (scale, offset) =
        if x < f64::MIN_POSITIVE { (two_to(LIFT), OFFSET + LIFT as f64) } else { (1.0, OFFSET) };
    let y = ln_with_offset(x * scale, offset);
    let y = if x == 0.0 { f64::NEG_INFINITY } else { y };
    let y = if x < 0.0 { f64::NAN } else { y };
    if x < f64::INFINITY { y } else { x }
}

/// The same bits as [`ln`] in fewer operations, for numbers or vectors that are positive and normal.
#[inline(always)]
pub(crate) fn ln_of_normal<T: Lanes>(x: T) -> T {
    ln_with_offset(x, OFFSET)
}

#[inline(always)]
fn ln_with_offset<T: Lanes>(x: T, offset: f64) -> T {
    // Moving √½ up to 1 makes the exponent field step where k does.
    let bits = x.bits_plus(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let k = T::with_bits((bits >> FRACTION_BITS) | CARRIER.to_bits()) - offset;
    let m = T::with_bits((bits & ((1 << FRACTION_BITS) - 1)) + FRAC_1_SQRT_2.to_bits());

    let (excess, [a, b, c, d, e, f]) = (m - 1.0, SERIES);
    let s = excess / (m + 1.0);
    let square = s * s;
    let fourth = square * square;
    // Summing in pairs shortens the chain of dependent steps.
    let series = (square * b + a) + fourth * ((square * d + c) + fourth * (square * f + e));
    // 2s = excess − s × excess, and the excess is exact, so the rounding of s barely counts.
    (k * LN_2 + excess) - s * (excess - square * series)
}
