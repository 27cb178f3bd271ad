//! Points in the cube (−1, 1)ᵈ, each a pure function of a key and its index.
//!
//! The cube is centred so that floats resolve both ends of an axis equally well.

mod caller;
mod lattice;
mod net;
mod random;
mod sobol;
mod sobol_table;

pub(crate) use caller::{CallerRng, FillWords};
pub(crate) use net::{Net, Sequence};
pub(crate) use random::{SplitMix, Stream, derive_key, fill_from_caller};

use crate::simd::*;

/// Turns the top 52 bits of each word into the midpoint of one of 2⁵² equal cells of (−1, 1).
#[inline(always)]
fn coordinates<S: Simd>(words: u64x8<S>) -> f64x8<S> {
    // The set low bit would be the 53rd, so it is added after the exact subtraction.
    let two_to_four: f64x8<S> = ((words >> 12) | 2f64.to_bits()).bitcast();
    (two_to_four - 3.0) + f64::EPSILON
}
