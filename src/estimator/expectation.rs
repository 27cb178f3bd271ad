//! Means over draws from a distribution.

use std::fmt;
use std::marker::PhantomData;

use rand::Rng;
use rand_distr::Distribution;

use super::direct;
use crate::{Error, Estimator, Kernel, Output};

/// The mean of f(X) over independent draws X: the estimator behind
/// [`expectation`](crate::expectation). `f` returns `f64` or `[f64; K]`.
///
/// ```
/// use mcquad::{Expectation, Run};
/// use mcquad::rand_distr::Binomial;
///
/// let heads = Expectation::new(|heads| heads as f64, Binomial::new(10, 0.5).unwrap());
/// let estimate = Run::new(1_000_000).abs_tol(0.01).estimate(&heads)?;
/// assert!((estimate.value() - 5.0).abs() < 0.05);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Clone)]
pub struct Expectation<F, D, T> {
    f: F,
    distribution: D,
    draws: PhantomData<fn() -> T>,
}

impl<F, D: Distribution<T>, T> Expectation<F, D, T> {
    /// For the mean of `f` under `distribution`.
    pub fn new<Y: Output>(f: F, distribution: D) -> Self
    where
        F: Fn(T) -> Y,
    {
        Self { f, distribution, draws: PhantomData }
    }
}

impl<F: Fn(T) -> Y, D: Distribution<T>, T, Y: Output> Estimator<Y> for Expectation<F, D, T> {
    #[inline(always)]
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Y {
        (self.f)(self.distribution.sample(rng))
    }
}

impl<F, D: fmt::Debug, T> fmt::Debug for Expectation<F, D, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Expectation").field(&self.distribution).finish()
    }
}

/// The integral of `f` over all that a distribution can draw, as the mean of f(X) / density(X).
///
/// The closer the density is to a multiple of |f|, the smaller the error. It must be the
/// distribution's own, normalised, and not zero anywhere that `f` is not.
///
/// ```
/// use mcquad::{Estimator, ImportanceSampling, rand};
/// use mcquad::rand_distr::Exp1;
///
/// // ∫₀^∞ e⁻ˣ cos x dx = ½
/// let f = |x: f64| (-x).exp() * x.cos();
/// let estimator = ImportanceSampling::new(f, Exp1, |x: &f64| (-x).exp());
/// assert!((estimator.estimate(100_000, &mut rand::rng())?.value() - 0.5).abs() < 0.02);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Clone)]
pub struct ImportanceSampling<F, D, P, T> {
    unweighted: Expectation<F, D, T>,
    density: P,
}

impl<F, D: Distribution<T>, P: Fn(&T) -> f64, T> ImportanceSampling<F, D, P, T> {
    /// For the integral of `f`. A run fails if `density` is not positive and finite at a draw.
    pub fn new<Y: Output>(f: F, distribution: D, density: P) -> Self
    where
        F: Fn(T) -> Y,
    {
        Self { unweighted: Expectation::new(f, distribution), density }
    }

    #[inline(always)]
    fn score<Y: Output, R: Rng + ?Sized>(&self, rng: &mut R) -> Result<Y, Error>
    where
        F: Fn(T) -> Y,
    {
        let x = self.unweighted.distribution.sample(rng);
        let density = (self.density)(&x);
        if !(density > 0.0 && density.is_finite()) {
            let rule = "it must be positive and finite at every draw";
            return Err(Error::invalid("density(x)", density, rule));
        }
        Ok((self.unweighted.f)(x).map_scores(|value| value / density))
    }
}

impl<F: Fn(T) -> Y, D: Distribution<T>, P: Fn(&T) -> f64, T, Y: Output> Estimator<Y>
    for ImportanceSampling<F, D, P, T>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Y {
        self.score(rng).unwrap_or(Y::NAN)
    }

    fn estimate_direct<R: Rng + ?Sized>(&self, n: u64, rng: &mut R) -> Result<Y::Estimate, Error> {
        direct::estimate(&self.kernel(), n, rng, |rng| self.score(rng))
    }

    fn kernel(&self) -> Kernel<'_, Y> {
        Kernel::of_draws(|rng| self.score(rng))
    }
}

impl<F, D: fmt::Debug, P, T> fmt::Debug for ImportanceSampling<F, D, P, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("ImportanceSampling").field(&self.unweighted.distribution).finish()
    }
}
