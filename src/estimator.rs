//! The trait that every method implements, and that users can.

use std::cell::RefCell;

use rand::Rng;

use crate::batch::{Batch, FiniteWatch};
use crate::driver::{Crew, Driver, Settings};
use crate::points::{CallerRng, FillWords, WyRand};
use crate::problem::{OWN_DRAWS, Problem};
use crate::report::Summary;
use crate::sampler::{Score, Worker};
use crate::{Error, Output};

/// Turns random input into a score whose mean is the answer.
///
/// Implement [`sample`](Self::sample), and you get error bars here, and tolerances, threads and
/// checkpoints through [`Run`](crate::Run). For several outputs, implement `Estimator<[f64; K]>`.
///
/// ```
/// use mcquad::Estimator;
/// use rand::{Rng, RngExt};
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
    /// On the built-in estimators this is far slower than [`estimate`](Self::estimate), and
    /// gives NaN where that gives an error.
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Y;

    /// The mean of at most `n` scores, with its error bar.
    ///
    /// It takes one `u64` from `rng` as the key of a faster generator, so every `Rng` is equally
    /// fast.
    ///
    /// # Errors
    /// `n` must not be zero, and every score must be finite.
    fn estimate<R: Rng + ?Sized>(&self, n: u64, rng: &mut R) -> Result<Y::Estimate, Error> {
        run(self.problem(), Y::LEN, n, rng.next_u64(), &|batch| self.score(batch), None)
            .map(Y::estimate)
    }

    /// As [`estimate`](Self::estimate), but draws every random number from `rng` itself.
    ///
    /// # Errors
    /// Those of `estimate`, and a generator that keeps returning the same number.
    ///
    /// ```
    /// use mcquad::{Estimator, instances};
    ///
    /// let pi = instances::pi().estimate_direct(100_000, &mut rand::rng())?;
    /// assert!((pi.value() - 3.14).abs() < 0.05);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    fn estimate_direct<R: Rng + ?Sized>(&self, n: u64, rng: &mut R) -> Result<Y::Estimate, Error> {
        let rng = RefCell::new(CallerRng::new(rng));
        let score = |batch: &mut Batch<'_>| {
            let rng = &mut *rng.borrow_mut();
            let outcome = match batch.dimension {
                0 => score_draws(batch, |_| self.checked_sample(rng)),
                _ => self.score(batch),
            };
            if rng.is_stuck() { Err(Error::StuckGenerator) } else { outcome }
        };
        run(self.problem(), Y::LEN, n, 0, &score, Some(&|words| rng.borrow_mut().fill(words)))
            .map(Y::estimate)
    }

    #[doc(hidden)]
    fn problem(&self) -> &Problem {
        &OWN_DRAWS
    }

    #[doc(hidden)]
    #[inline(always)]
    fn checked_sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Result<Y, Error> {
        Ok(self.sample(rng))
    }

    #[doc(hidden)]
    fn score(&self, batch: &mut Batch<'_>) -> Result<(), Error> {
        score_draws(
            batch,
            #[inline(always)]
            |word| self.checked_sample(&mut WyRand::new(word)),
        )
    }
}

impl<Y: Output, E: Estimator<Y> + ?Sized> Estimator<Y> for &E {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Y {
        E::sample(self, rng)
    }

    fn problem(&self) -> &Problem {
        E::problem(self)
    }

    fn checked_sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Result<Y, Error> {
        E::checked_sample(self, rng)
    }

    fn score(&self, batch: &mut Batch<'_>) -> Result<(), Error> {
        E::score(self, batch)
    }
}

#[inline(always)]
fn score_draws<Y: Output>(
    batch: &mut Batch<'_>,
    mut draw: impl FnMut(u64) -> Result<Y, Error>,
) -> Result<(), Error> {
    let words = batch.row(0);
    for (score, word) in Y::from_scores(batch.scores).iter_mut().zip(words) {
        *score = draw(word.to_bits())?;
    }
    batch.check(FiniteWatch::over(batch.scores))
}

fn run(
    problem: &Problem,
    outputs: usize,
    n: u64,
    key: u64,
    score: &Score,
    caller: Option<FillWords>,
) -> Result<Summary, Error> {
    let crew = Crew { worker: Worker { score, caller }, shared: None };
    let mut driver = Driver::new(problem, outputs, Settings::new("n", n, key)?, caller);
    driver.is_one_shot = true;
    driver.run(crew, None)
}

/// [`Estimator::sample`] for an estimator that scores batches of points: a run of one.
pub(crate) fn one_sample<Y: Output, R: Rng + ?Sized>(
    estimator: &(impl Estimator<Y> + ?Sized),
    rng: &mut R,
) -> Y {
    let mut sample = Y::NAN;
    if let Ok(summary) =
        run(estimator.problem(), Y::LEN, 1, rng.next_u64(), &|batch| estimator.score(batch), None)
    {
        for (score, estimate) in sample.scores().iter_mut().zip(summary.estimates) {
            *score = estimate.value();
        }
    }
    sample
}
