//! Lets one formula serve a number and a vector. The compiler vectorises a loop over a slice, but
//! not reliably one over the lanes of a vector.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Shr, Sub};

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
        + Shr<u32, Output = Self::Bits>;

    /// The bits plus `step`, wrapping on overflow.
    fn bits_plus(self, step: u64) -> Self::Bits;

    fn with_bits(bits: Self::Bits) -> Self;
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
}
