//! The running sums of a block, in vector registers.

use super::Moments;
use crate::simd::*;

#[derive(Clone, Copy)]
pub(crate) struct Lanes<S: Simd> {
    /// One of the scores. Measuring from it avoids cancellation when all are large and close, and
    /// it fills the places that have no score without changing any sum.
    pub origin: f64x8<S>,
    pub(super) min: f64x8<S>,
    pub(super) max: f64x8<S>,
    pub(super) sum: f64x8<S>,
    pub(super) squares: f64x8<S>,
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub(crate) fn new(simd: S, origin: f64) -> Self {
        let (origin, zero) = (splat(simd, origin), splat(simd, 0.0));
        Self { origin, min: origin, max: origin, sum: zero, squares: zero }
    }

    /// Takes two vectors, to halve the chains of dependent steps.
    #[inline(always)]
    pub(crate) fn add(&mut self, a: f64x8<S>, b: f64x8<S>) {
        (self.min, self.max) = (self.min.min(a.min(b)), self.max.max(a.max(b)));
        let (a, b) = (a - self.origin, b - self.origin);
        self.sum += a + b;
        self.squares += a * a + b * b;
    }

    /// The plain sums of `count` scores, which [`Moments::completed`] finishes.
    #[inline(always)]
    pub(crate) fn moments(self, count: usize) -> Moments {
        let (sum, count) = (total(self.sum), count as f64);
        Moments {
            // Adding zero turns −0 into 0, on which instruction sets' minima disagree.
            min: self.min.reduce_min() + 0.0,
            max: self.max.reduce_max() + 0.0,
            sum: sum + self.origin[0] * count,
            squares: (total(self.squares) - sum * sum / count).abs(),
            outermost: 0.0,
            replicates: Vec::new(),
            tails: Default::default(),
        }
    }
}
