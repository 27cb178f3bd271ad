//! The built-in estimators.

mod expectation;
mod hit_or_miss;
mod integral;
mod sample_mean;

pub use expectation::{Expectation, ImportanceSampling};
pub use hit_or_miss::HitOrMiss;
pub use integral::Integral;
pub use sample_mean::SampleMean;

use std::fmt;
use std::marker::PhantomData;

use crate::batch::Batch;
use crate::output::Value;
use crate::problem::Problem;
use crate::{Domain, Error};

/// A function with its validated domain.
#[derive(Clone)]
struct Integrand<F, D> {
    f: F,
    problem: Problem,
    domain: PhantomData<fn() -> D>,
}

impl<F, D: Domain> Integrand<F, D> {
    fn new(f: F, bounds: D) -> Result<Self, Error> {
        Ok(Self { f, problem: bounds.problem()?, domain: PhantomData })
    }

    /// Scores each point with the function's value there.
    fn score<V: Value>(&self, batch: &mut Batch<'_>) -> Result<(), Error>
    where
        F: Fn(D::Point<'_>) -> V,
    {
        D::evaluate(batch, &self.f)
    }
}

impl<F, D> fmt::Debug for Integrand<F, D> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.axes.fmt(out)
    }
}

/// Implements `Debug` and `Estimator` for a wrapper whose one field has a `score`, and is
/// an `Integrand` or holds one under the given name.
macro_rules! point_estimator {
    ($name:ident, $($integrand:ident)?, $($bound:tt)*) => {
        impl<F, D> std::fmt::Debug for $name<F, D> {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.debug_tuple(stringify!($name)).field(&self.0$(.$integrand)?).finish()
            }
        }

        impl<F, D: Domain, V: $($bound)*> crate::Estimator<V::Output> for $name<F, D>
        where
            F: Fn(D::Point<'_>) -> V,
        {
            fn sample<R: rand::Rng + ?Sized>(&self, rng: &mut R) -> V::Output {
                crate::estimator::one_sample(self, rng)
            }

            fn problem(&self) -> &crate::problem::Problem {
                &self.0$(.$integrand)?.problem
            }

            fn score(&self, batch: &mut crate::batch::Batch<'_>) -> Result<(), Error> {
                self.0.score(batch)
            }
        }
    };
}
use point_estimator;
