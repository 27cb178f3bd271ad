//! The trait that every method implements, and that users can; and the built-in estimators.

mod batched;
mod binned;
mod direct;
mod domain;
mod expectation;
mod hit_or_miss;
mod integral;
mod integrand;
mod loops;
mod output;
mod sample_mean;

pub use batched::Batched;
pub use binned::Binned;
pub use domain::{Domain, DomainOf, Normals};
pub use expectation::{Expectation, ImportanceSampling};
pub use hit_or_miss::HitOrMiss;
pub use integral::Integral;
pub use output::{Output, Value};
pub use sample_mean::SampleMean;

use rand::Rng;

use crate::engine::Driver;
use crate::{Error, Kernel};

/// Turns random input into a score whose mean is the answer.
///
/// Implement [`sample`](Self::sample), and you get error bars here, and tolerances, threads and
/// checkpoints through [`Run`](crate::Run). For several outputs, implement `Estimator<[f64; K]>`.
///
/// ```
/// use mcquad::{Estimator, rand};
/// use mcquad::rand::{Rng, RngExt};
///
/// /// The distance between two random points of a unit segment.
/// struct Distance;
///
/// impl Estimator for Distance {
///     fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
///         (rng.random::<f64>() - rng.random::<f64>()).abs()
///     }
/// }
///
/// let mean = Distance.estimate(100_000, &mut rand::rng())?;
/// assert!((mean.value() - 1.0 / 3.0).abs() < 0.01);
/// # Ok::<(), mcquad::Error>(())
/// ```
pub trait Estimator<Y: Output = f64> {
    /// One independent score. Take all randomness from `rng`, so that runs can be repeated.
    ///
    /// On the built-in estimators this is the textbook formula. It is far slower than
    /// [`estimate`](Self::estimate), and is not finite where that gives an error.
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Y;

    /// The mean of at most `n` scores, with its error bar.
    ///
    /// It takes one `u64` from `rng` as the key of a faster generator, so every `Rng` is equally
    /// fast.
    ///
    /// # Errors
    /// `n` must not be zero, and every score must be finite.
    fn estimate<R: Rng + ?Sized>(&self, n: u64, rng: &mut R) -> Result<Y::Estimate, Error> {
        let kernel = self.kernel();
        let summary = Driver::once(&kernel.evaluator, n, rng.next_u64(), None)?;
        Ok(Y::estimate(summary, kernel.problem()))
    }

    /// As [`estimate`](Self::estimate), but draws every random number of the measurement from
    /// `rng` itself.
    ///
    /// # Errors
    /// Those of `estimate`, and a generator that keeps returning the same number.
    ///
    /// ```
    /// use mcquad::{Estimator, instances, rand};
    ///
    /// let pi = instances::pi().estimate_direct(100_000, &mut rand::rng())?;
    /// assert!((pi.value() - 3.14).abs() < 0.05);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    fn estimate_direct<R: Rng + ?Sized>(&self, n: u64, rng: &mut R) -> Result<Y::Estimate, Error> {
        direct::estimate(&self.kernel(), n, rng, |rng| Ok(self.sample(rng)))
    }

    /// This estimator in the form that a run evaluates, many samples at a time. Leave it as it is,
    /// or pass on that of an estimator which yours wraps: only this crate can make a [`Kernel`].
    fn kernel(&self) -> Kernel<'_, Y> {
        Kernel::of_draws(
            #[inline(always)]
            |rng| Ok(self.sample(rng)),
        )
    }
}

impl<Y: Output, E: Estimator<Y> + ?Sized> Estimator<Y> for &E {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Y {
        E::sample(self, rng)
    }

    fn estimate<R: Rng + ?Sized>(&self, n: u64, rng: &mut R) -> Result<Y::Estimate, Error> {
        E::estimate(self, n, rng)
    }

    fn estimate_direct<R: Rng + ?Sized>(&self, n: u64, rng: &mut R) -> Result<Y::Estimate, Error> {
        E::estimate_direct(self, n, rng)
    }

    fn kernel(&self) -> Kernel<'_, Y> {
        E::kernel(self)
    }
}
