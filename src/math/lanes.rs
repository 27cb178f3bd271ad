//! Lets one formula serve a number and a vector. The compiler vectorises a loop over a slice, but
//! not reliably one over the lanes of a vector.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Shl, Shr, Sub};

use crate::simd::*;

pub(crate) trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    type Bits: Copy
        + Add<u64, Output = Self::Bits>
        + BitAnd<u64, Output = Self::Bits>
        + BitOr<u64, Output = Self::Bits>
        + Shl<u32, Output = Self::Bits>
        + Shr<u32, Output = Self::Bits>
        + Sub<Output = Self::Bits>;

    /// The bits plus `step`, wrapping on overflow.
    fn bits_plus(self, step: u64) -> Self::Bits;

    fn with_bits(bits: Self::Bits) -> Self;

    /// The same kind of thing, with `value` in every lane.
    fn filled_with(self, value: f64) -> Self;

    /// Clamps it. An `f64` that is NaN becomes `low`, but no lane of a vector may be NaN.
    fn within(self, low: f64, high: f64) -> Self;
}

impl Lanes for f64 {
    type Bits = u64;

    #[inline(always)]
    fn bits_plus(self, step: u64) -> u64 {
        self.to_bits().wrapping_add(step)
    }

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    #[inline(always)]
    fn filled_with(self, value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn within(self, low: f64, high: f64) -> Self {
        self.max(low).min(high)
    }
}

impl<S: Simd> Lanes for f64x8<S> {
    type Bits = u64x8<S>;

    #[inline(always)]
    fn bits_plus(self, step: u64) -> u64x8<S> {
        self.bitcast::<u64x8<S>>() + step
    }

    #[inline(always)]
    fn with_bits(bits: u64x8<S>) -> Self {
        bits.bitcast()
    }

    #[inline(always)]
    fn filled_with(self, value: f64) -> Self {
        splat(self.simd, value)
    }

    #[inline(always)]
    fn within(self, low: f64, high: f64) -> Self {
        self.max(self.filled_with(low)).min(self.filled_with(high))
    }
}
