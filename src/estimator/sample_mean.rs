//! The textbook mean of independent uniform samples.

use std::fmt;
use std::ops::Range;

use rand::Rng;

use super::integrand::Integrand;
use crate::accumulate::{Lanes, Sums, Tally};
use crate::points::{CHUNK, Chunk, FUSED_ROWS, Independent};
use crate::simd::*;
use crate::{Domain, DomainOf, Error, Estimator, Kernel, Value};

/// The volume times the mean of `f` at `n` independent uniform points.
///
/// ∫ₐᵇ f ≈ (b − a) · Σ f(xᵢ) / n, with an error that falls as 1 / √n. An infinite side is first
/// mapped onto a finite one. [`Integral`](crate::Integral) is more accurate for the same cost.
///
/// ```
/// use mcquad::{Estimator, SampleMean, rand};
///
/// let estimate = SampleMean::new(|x| x * x, 0.0, 3.0)?.estimate(100_000, &mut rand::rng())?;
/// assert!((estimate.value() - 9.0).abs() < 0.2);
/// assert_eq!(estimate.evaluations(), 100_000);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Clone)]
pub struct SampleMean<F, D = (f64, f64)>(Integrand<F, D>);

impl<F: Fn(f64) -> f64> SampleMean<F> {
    /// For the integral of `f` from `a` to `b`.
    ///
    /// # Errors
    /// No bound may be NaN, and unequal bounds must have a number between them.
    pub fn new(f: F, a: f64, b: f64) -> Result<Self, Error> {
        Integrand::new(f, (a, b)).map(Self)
    }
}

impl<F: Fn(f32) -> f32> SampleMean<F, (f32, f32)> {
    /// As [`new`](SampleMean::new), for an `f32` integrand. Sums are still kept in `f64`.
    ///
    /// ```
    /// use mcquad::{Estimator, SampleMean, rand};
    ///
    /// let estimate = SampleMean::new_f32(|x| x, 0.0, 1.0)?.estimate(100_000, &mut rand::rng())?;
    /// assert!((estimate.value() - 0.5).abs() < 0.01);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn new_f32(f: F, a: f32, b: f32) -> Result<Self, Error> {
        Integrand::new(f, (a, b)).map(Self)
    }
}

impl<F, D: Domain> SampleMean<F, D> {
    /// As [`new`](SampleMean::new), over any [`Domain`].
    ///
    /// ```
    /// use mcquad::{Estimator, SampleMean, rand};
    ///
    /// let square = SampleMean::over(|[x, y]| x + y, [(0.0, 1.0); 2])?;
    /// assert!((square.estimate(100_000, &mut rand::rng())?.value() - 1.0).abs() < 0.01);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn over(f: F, bounds: D) -> Result<Self, Error>
    where
        D: DomainOf<F>,
    {
        Integrand::new(f, bounds).map(Self)
    }
}

impl<F: Fn(D::Point<'_>) -> V, D: Domain, V: Value<Output = f64>> Estimator for SampleMean<F, D> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        self.0.sample(rng)
    }

    fn kernel(&self) -> Kernel<'_> {
        Kernel::with_fused(
            &self.0.problem,
            |points, values| self.0.evaluate(points, values),
            |points, samples| {
                if const { D::AXES <= FUSED_ROWS } { self.sum(points, samples) } else { None }
            },
        )
    }
}

impl<F: Fn(D::Point<'_>) -> V, D: Domain, V: Value<Output = f64>> SampleMean<F, D> {
    /// Draws, evaluates and sums a block in one loop. The values are also kept, for their tails.
    fn sum(&self, points: &Independent, samples: Range<u64>) -> Option<Tally> {
        let (first, count) = (samples.start, (samples.end - samples.start) as usize);
        let mut values = Aligned::new(count.next_multiple_of(CHUNK));
        let moments = vectorised!(simd => {
            let (mut lanes, mut is_first) = (Lanes::new(simd, 0.0), true);
            let (mut kept, mut these) = (values.as_chunks_mut::<CHUNK>().0.iter_mut(), Chunk([[0.0; CHUNK]; 1]));
            points.for_each_chunk(simd, D::AXES, samples, #[inline(always)] |chunk, len| {
                let these = &mut these.0[0];
                #[expect(clippy::needless_range_loop, reason = "an iterator leaves a scalar loop behind")]
                for place in 0..len {
                    these[place] = self.0.in_chunk(chunk, place);
                }
                if std::mem::take(&mut is_first) {
                    lanes = Lanes::new(simd, these[0]);
                }
                if len < CHUNK {
                    these[len..].fill(lanes.origin[0]);
                }
                let Some(kept) = kept.next() else { return };
                for ([a, b], [kept_a, kept_b]) in vectors(these).as_chunks().0.iter().zip(vectors(kept).as_chunks_mut().0) {
                    let (a, b) = (load(simd, a), load(simd, b));
                    lanes.add(a, b);
                    a.store_array(kept_a);
                    b.store_array(kept_b);
                }
            });
            lanes.moments(count)
        });
        let outputs = vec![moments.completed(&values[..count], first, &[], 0.0).ok()?];
        Some(Tally::Sums(Sums { count: count as u64, outputs, products: Vec::new(), bins: None }))
    }
}

impl<F, D> fmt::Debug for SampleMean<F, D> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("SampleMean").field(&self.0).finish()
    }
}
