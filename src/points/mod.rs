//! Point sets in the cube (−1, 1)ᵈ, each a pure function of a key and a sample's index.
//!
//! The cube is centred so that floats resolve both ends of an axis equally well.

mod caller;
mod digit_table;
mod independent;
mod key;
mod lattice;
mod layout;
mod qmc;
mod sobol;
mod sobol_points;
mod sobol_table;

use std::convert::Infallible;
use std::ops::Range;

pub(crate) use caller::CallerRng;
pub(crate) use independent::{CHUNK, Chunk, FUSED_ROWS, Independent};
pub(crate) use key::{Randomness, WyRand, derive_key};
pub(crate) use layout::Layout;
pub(crate) use qmc::{Qmc, Sequence};
pub use sobol_points::Sobol;

use crate::batch::{Batch, Shape};
use crate::simd::*;

pub(crate) trait PointSet: Send + Sync {
    /// Writes each row of the batch, and its weights.
    fn fill(&self, batch: &mut Batch);
}

impl dyn PointSet + '_ {
    /// Shows `look` the first `axes` coordinates of `samples` again, a batch at a time.
    pub(crate) fn replay(
        &self,
        axes: usize,
        samples: Range<u64>,
        mut look: impl FnMut(&mut Batch),
    ) {
        let Ok(()) = Shape::new(axes).for_each(samples, &mut Vec::new(), None, |batch| {
            self.fill(batch);
            look(batch);
            Ok::<(), Infallible>(())
        });
    }
}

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

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Room for `len` Sobol points of weight 1.
    pub(crate) fn sobol(dimension: usize, len: u64) -> Box<dyn PointSet> {
        let randomness = Randomness { key: 1, caller: None };
        Box::new(Qmc::new(Sequence::Sobol, dimension, Layout::SINGLE, len, 0.0, randomness))
    }
}
