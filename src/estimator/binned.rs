//! An integrand that also gives an observable, by which its integral is split into bins.

use std::sync::Arc;

use rand::Rng;

use super::loops::inlined;
use crate::histogram::Edges;
use crate::{Domain, DomainOf, Error, Estimator, Integral, Kernel};

/// The integrand of [`Integral::histogram`], which has an example.
#[derive(Debug, Clone)]
pub struct Binned<F>(F);

impl<F, D: Domain> Integral<Binned<F>, D> {
    /// As [`over`](Integral::over), for an `f` that returns a value and an observable. The
    /// [`Histogram`](crate::Histogram) gives the integral of the value, and the part of it for which
    /// the observable lies in each bin.
    ///
    /// The total alone steers the sampling and meets a tolerance. A bin runs from its edge up to the
    /// next, which it does not include. The edges may be uneven, and the outer ones infinite.
    ///
    /// # Errors
    /// Those of `over`. The edges must rise, and make from 1 to 100,000 bins. A run fails if an
    /// observable is NaN where the value is not zero.
    ///
    /// ```
    /// use mcquad::{Estimator, Integral, rand};
    ///
    /// // The distribution of the sum of two uniform numbers.
    /// let sum = Integral::histogram(|[x, y]| (1.0, x + y), [(0.0, 1.0); 2], &[0.0, 0.5, 1.0])?;
    /// let sum = sum.estimate(100_000, &mut rand::rng())?;
    /// assert!((sum.bins()[1].value() - 0.375).abs() < 0.005);
    /// assert!((sum.above().value() - 0.5).abs() < 0.005);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn histogram(f: F, bounds: D, edges: &[f64]) -> Result<Self, Error>
    where
        D: DomainOf<F, (f64, f64)>,
    {
        let mut integral = Self::automatic(Binned(f), bounds)?;
        integral.0.problem.edges = Some(Arc::new(Edges::new(edges)?));
        Ok(integral)
    }
}

impl<F: Fn(D::Point<'_>) -> (f64, f64), D: Domain> Estimator<(f64, f64)>
    for Integral<Binned<F>, D>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> (f64, f64) {
        if self.0.problem.volume.is_zero() {
            return (0.0, f64::NAN);
        }
        let (x, volume) = self.0.problem.draw(rng);
        let (value, observable) = inlined(&self.0.f.0, D::point(&x));
        (volume * value, observable)
    }

    fn kernel(&self) -> Kernel<'_, (f64, f64)> {
        let f = &self.0.f.0;
        Kernel::new(&self.0.problem, move |points, values| {
            if values.is_observed {
                D::evaluate(
                    points,
                    values,
                    #[inline(always)]
                    |x: D::Point<'_>| <[f64; 2]>::from(inlined(f, x)),
                );
            } else {
                D::evaluate(
                    points,
                    values,
                    #[inline(always)]
                    |x: D::Point<'_>| inlined(f, x).0,
                );
            }
            Ok(())
        })
    }
}
