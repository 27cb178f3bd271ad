//! Both functions are ± sin r, where r is the distance from x to their nearest zero.

use std::f64::consts::FRAC_1_PI;

use super::{ROUNDER, two_to, within};

/// Below 2 to this power, x is fewer than 2²⁰ quarter turns, and `PI_PARTS` can reduce it.
const LIMIT_LOG2: i64 = 20;

/// The first two parts have 33 bits, so their products with 20 bits are exact. That keeps the
/// relative error small next to a zero. All are positive, which keeps the sign of −0.
const PI_PARTS: [f64; 3] = [3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21];

/// A minimax fit of (sin r − r) / r³ in r² up to π / 2, lowest power first. One term fewer
/// would just exceed 4 ulp.
const SERIES: [f64; 8] = [
    -0.16666666666666666,
    0.008333333333333207,
    -0.00019841269841212137,
    2.7557319211468126e-06,
    -2.505210689284392e-08,
    1.6058940361880785e-10,
    -7.643002141814916e-13,
    2.721238507108863e-15,
];

/// The sine of `x` radians, within 4 ulp and never outside [−1, 1].
///
/// It is NaN once |x| reaches 2²⁰ = 1,048,576. Use `f64::sin` if `x` can be that large, as it can
/// on an infinite domain.
///
/// ```
/// use mcquad::math::sin;
///
/// assert!((sin(std::f64::consts::FRAC_PI_6) - 0.5).abs() < 5e-16);
/// assert!((sin(1e6) - 1e6_f64.sin()).abs() < 5e-16);
/// assert!(sin(2e6).is_nan());
/// ```
#[inline(always)]
#[must_use]
pub fn sin(x: f64) -> f64 {
    let rounded = half_turns(x) + ROUNDER;
    sin_past(x, rounded - ROUNDER, rounded.to_bits())
}

/// The cosine of `x` radians, within 4 ulp and never outside [−1, 1].
///
/// It is NaN once |x| reaches 2²⁰ = 1,048,576. Use `f64::cos` if `x` can be that large, as it can
/// on an infinite domain.
///
/// ```
/// use mcquad::math::cos;
///
/// assert!((cos(std::f64::consts::FRAC_PI_3) - 0.5).abs() < 5e-16);
/// assert_eq!(cos(0.0), 1.0);
/// assert!(cos(2e6).is_nan());
/// ```
#[inline(always)]
#[must_use]
pub fn cos(x: f64) -> f64 {
    let rounded = (half_turns(x) + 0.5) + ROUNDER;
    sin_past(x, (rounded - ROUNDER) - 0.5, rounded.to_bits())
}

/// x / π, but infinite from the limit on. An overflow costs less than a comparison.
#[inline(always)]
fn half_turns(x: f64) -> f64 {
    const TO_OVERFLOW: f64 = two_to(f64::MAX_EXP as i64 - LIMIT_LOG2);
    (x * TO_OVERFLOW) * (FRAC_1_PI / TO_OVERFLOW)
}

/// sin(x − kπ), negated if `parity` is odd.
#[inline(always)]
fn sin_past(x: f64, k: f64, parity: u64) -> f64 {
    let r = ((x - k * PI_PARTS[0]) - k * PI_PARTS[1]) - k * PI_PARTS[2];
    let (square, [a, b, c, d, e, f, g, h]) = (r * r, SERIES);
    let fourth = square * square;
    // Summing in pairs shortens the chain of dependent steps. It also turns an infinite k into
    // NaN, since g and h differ in sign.
    let high = (d + e * square) + fourth * ((f + g * square) + fourth * h);
    let series = a + square * ((b + c * square) + fourth * high);
    // Rounding may carry a peak past 1, which would break a later root or logarithm.
    let sine = within(r * (1.0 + square * series), 1.0);
    f64::from_bits(sine.to_bits() ^ (parity << 63))
}
