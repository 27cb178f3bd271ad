//! The textbook mean of independent uniform samples.

use super::{Integrand, point_estimator};
use crate::output::Value;
use crate::{Domain, DomainOf, Error};

/// The volume times the mean of `f` at `n` independent uniform points.
///
/// ∫ₐᵇ f ≈ (b − a) · Σ f(xᵢ) / n, with an error that falls as 1 / √n. An infinite side is first
/// mapped onto a finite one. [`Integral`](crate::Integral) is more accurate for the same cost.
///
/// ```
/// use mcquad::{Estimator, SampleMean};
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
    /// use mcquad::{Estimator, SampleMean};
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
    /// use mcquad::{Estimator, SampleMean};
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

point_estimator!(SampleMean, , Value);
