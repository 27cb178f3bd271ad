//! Elementary functions that vectorise inside an integrand, and give the same bits on every machine.
//!
//! `f64::exp` and its kin call the platform's library, one number at a time. These are short runs
//! of plain arithmetic, so the compiler can evaluate a closure that uses them at several points
//! at once. Each is within 4 units in the last place (ulp) of the exact value, and agrees with
//! std on zeros, subnormals, infinities and NaN. As with any arithmetic, the sign and payload of
//! a NaN are unspecified.
//!
//! ```
//! use mcquad::math::{exp, sin};
//!
//! let area = mcquad::integrate(|x| exp(-x) * sin(x), 0.0, std::f64::consts::PI, 10_000)?;
//! assert!((area.value() - (1.0 + exp(-std::f64::consts::PI)) / 2.0).abs() < 1e-7);
//! # Ok::<(), mcquad::Error>(())
//! ```

// Nothing here may branch, index a table, or round or cast to an integer, since some instruction
// set cannot vectorise each of those. Every `if` picks between two values that are already at
// hand. Nothing may fuse a multiply with an add, since only some machines can.
// `benches/tables.py` computes the constants.

mod exp;
mod lanes;
pub(crate) mod linear;
mod ln;
mod log_sum;
mod trig;

pub use exp::exp;
pub(crate) use exp::exp_within_range;
pub(crate) use lanes::Lanes;
pub use ln::ln;
pub(crate) use ln::ln_of_normal;
pub(crate) use log_sum::{LogSums, multiply_in_logs};
pub use trig::{cos, sin};

/// The bits of an `f64` below its exponent.
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// Floats near this are one apart. Adding it rounds a number to an integer, and leaves that
/// integer in the low bits of the sum.
pub(crate) const ROUNDER: f64 = 1.5 * two_to(FRACTION_BITS as i64);

const EXPONENT_BIAS: i64 = 1023;

pub(crate) const fn two_to(power: i64) -> f64 {
    f64::from_bits(((power + EXPONENT_BIAS) as u64) << FRACTION_BITS)
}

/// √(a² + b²) at any scale. Only squares that leave the range of floats take the slow way.
#[inline]
pub(crate) fn hypot(a: f64, b: f64) -> f64 {
    let square = a * a + b * b;
    if (two_to(-900)..f64::INFINITY).contains(&square) { square.sqrt() } else { libm::hypot(a, b) }
}

/// A stable sort by rising keys. It sorts integers, so that all its callers share one compiled sort.
pub(crate) fn sort_by_key<T>(items: &mut [T], key: impl Fn(&T) -> f64) {
    items.sort_by_cached_key(|item| {
        // The bits of negative floats are in falling order.
        let bits = key(item).to_bits() as i64;
        if bits < 0 { bits ^ i64::MAX } else { bits }
    });
}

/// Clamps `x` to ±`bound`, and keeps a NaN.
#[inline(always)]
fn within(x: f64, bound: f64) -> f64 {
    let x = if x > bound { bound } else { x };
    if x < -bound { -bound } else { x }
}
