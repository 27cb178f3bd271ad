//! Both functions are ± sin r, where r is the distance from x to their nearest zero.

use std::f64::consts::FRAC_1_PI;

use super::{ROUNDER, two_to, within};

/// From 2 to this power on, floats are a radian or more apart, and `ROUNDER` soon cannot count turns.
const HUGE_LOG2: i64 = 52;

/// A huge x is given this exponent. A turn then takes 800 floats, and sin² + cos² is within 1% of 1.
const SHRUNK_LOG2: i64 = 45;

/// The first two parts have 33 bits, so their products with 20 bits are exact. That keeps the
/// relative error small next to a zero. With more bits, the first product rounds by about an ulp
/// of x. All are positive, which keeps the sign of −0.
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

/// The sine of `x` radians, which is in [−1, 1] for every finite `x`.
///
/// It is within 4 ulp while |x| is below 2²⁰ = 1,048,576. From there on, its absolute error is at
/// most 2 ulp of `x`, much as if `x` had been rounded again. From 2⁵² on that allows any value, and
/// the values are only spread as a sine's are.
///
/// ```
/// use mcquad::math::sin;
///
/// assert!((sin(std::f64::consts::FRAC_PI_6) - 0.5).abs() < 5e-16);
/// assert!((sin(1e6) - 1e6_f64.sin()).abs() < 5e-16);
/// assert!((sin(1e9) - 1e9_f64.sin()).abs() < 3e-7);
/// ```
#[inline(always)]
#[must_use]
pub fn sin(x: f64) -> f64 {
    let x = shrunk(x);
    let rounded = x * FRAC_1_PI + ROUNDER;
    sin_past(x, rounded - ROUNDER, rounded.to_bits())
}

/// The cosine of `x` radians, which is in [−1, 1] for every finite `x`, and as accurate as [`sin`].
///
/// ```
/// use mcquad::math::cos;
///
/// assert!((cos(std::f64::consts::FRAC_PI_3) - 0.5).abs() < 5e-16);
/// assert_eq!(cos(0.0), 1.0);
/// assert!(cos(f64::MAX).abs() <= 1.0);
/// ```
#[inline(always)]
#[must_use]
pub fn cos(x: f64) -> f64 {
    let x = shrunk(x);
    let rounded = (x * FRAC_1_PI + 0.5) + ROUNDER;
    sin_past(x, (rounded - ROUNDER) - 0.5, rounded.to_bits())
}

/// Lowers the exponent of a huge x, and leaves any other finite x as it is.
#[inline(always)]
fn shrunk(x: f64) -> f64 {
    // Flipping the bits of an exponent e gives 2¹⁻ᵉ. For an infinity that is 0, and the product NaN.
    let inverse = f64::from_bits(!x.to_bits() & f64::INFINITY.to_bits());
    let factor = inverse * two_to(SHRUNK_LOG2 - 1);
    x * if inverse > two_to(1 - HUGE_LOG2) { 1.0 } else { factor }
}

/// sin(x − kπ), negated if `parity` is odd.
#[inline(always)]
fn sin_past(x: f64, k: f64, parity: u64) -> f64 {
    let r = ((x - k * PI_PARTS[0]) - k * PI_PARTS[1]) - k * PI_PARTS[2];
    let (square, [a, b, c, d, e, f, g, h]) = (r * r, SERIES);
    let fourth = square * square;
    // Summing in pairs shortens the chain of dependent steps.
    let high = (d + e * square) + fourth * ((f + g * square) + fourth * h);
    let series = a + square * ((b + c * square) + fourth * high);
    // Rounding may carry a peak past 1, which would break a later root or logarithm.
    let sine = within(r * (1.0 + square * series), 1.0);
    f64::from_bits(sine.to_bits() ^ (parity << 63))
}
