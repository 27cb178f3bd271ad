//! Points in the cube (−1, 1)ᵈ, each a pure function of a key and its index.
//!
//! The cube is centred so that floats resolve both ends of an axis equally well.

mod caller;
mod comb;
mod lattice;
mod net;
mod random;
mod sobol;
mod sobol_table;

pub(crate) use caller::{CallerRng, FillWords};
pub(crate) use comb::{Comb, Span};
pub(crate) use net::{Net, Sequence};
pub(crate) use random::{STEP, Stream, WyRand, derive_key, fill_from_caller};

use crate::simd::*;

/// Spreads uniform numbers v from [2, 4) over the range of `scale` v + `offset`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Spread {
    pub scale: f64,
    pub offset: f64,
}

impl Spread {
    pub(crate) const CENTRED: Self = Self { scale: 1.0, offset: -3.0 };

    /// Uses the low 52 bits of each word, as the fraction of a float.
    #[inline(always)]
    fn place<S: Simd>(self, words: u64x8<S>) -> f64x8<S> {
        ((words & (u64::MAX >> 12)) | 2f64.to_bits()).bitcast::<f64x8<S>>() * self.scale
            + self.offset
    }
}

/// Spreads words over [−1, 1) by their top 52 bits.
#[inline(always)]
fn coordinates<S: Simd>(words: u64x8<S>) -> f64x8<S> {
    Spread::CENTRED.place(words >> 12)
}
