//! Monte Carlo integration that is simple to call, fast, and honest about its error.
//!
//! ```
//! use mcquad::rand;
//!
//! let pi = mcquad::estimate_pi(1_000_000, &mut rand::rng())?;
//! let third = mcquad::integrate(|x| x * x, 0.0, 1.0, 100_000)?;
//! println!("{pi} and {third}");
//! assert!((third.value() - 1.0 / 3.0).abs() < 1e-9);
//! # Ok::<(), mcquad::Error>(())
//! ```
//!
//! The [`manual`] explains the methods from the start, and has [recipes](manual::recipes).
//!
//! | To | Use |
//! |---|---|
//! | integrate in one dimension, or many | [`integrate`], [`integrate_nd`] |
//! | average over a distribution | [`expectation`], [`Normals`], [`ImportanceSampling`] |
//! | vectorise `exp`, `ln`, `sin` and `cos` in an integrand | [`math`] |
//! | read a result | [`Estimate`], [`Caveat`] |
//! | name a method, reuse a map, get several outputs or a logarithm | [`Integral`] |
//! | evaluate many points at once, or an integrand that may fail | [`Integral::batched`] |
//! | split an integral into bins | [`Integral::histogram`] |
//! | use a textbook method, or your own | [`SampleMean`], [`HitOrMiss`], [`Estimator`] |
//! | get evenly spread points for a loop of your own | [`Sobol`] |
//! | stop at a tolerance, use threads, watch, save or shard a run | [`Run`], [`Job`] |
//!
//! The `rayon` feature adds threads, and `serde` lets results, maps and checkpoints be stored.
//! Generators and distributions are those of the [`rand`] and [`rand_distr`] that it re-exports.

#![forbid(unsafe_code)]

mod accumulate;
mod auto;
mod batch;
mod calls;
mod domain;
mod engine;
mod error;
mod estimator;
mod histogram;
pub mod instances;
mod kernel;
mod logarithm;
#[cfg(any(doc, doctest))]
pub mod manual;
pub mod math;
mod methods;
mod points;
mod problem;
mod report;
mod run;
#[cfg(test)]
mod same_bits;
mod set_up;
mod simd;
#[cfg(feature = "serde")]
mod stored;

pub use {rand, rand_distr};

pub use batch::Points;
pub use calls::{
    estimate_pi, expectation, integrate, integrate_nd, integrate_nd_with_rng, integrate_with_rng,
};
pub use error::Error;
pub use estimator::{
    Batched, Binned, Domain, DomainOf, Estimator, Expectation, HitOrMiss, ImportanceSampling,
    Integral, Normals, Output, SampleMean, Value,
};
pub use histogram::Histogram;
pub use kernel::Kernel;
pub use methods::Method;
pub use methods::vegas::VegasMap;
pub use points::Sobol;
pub use report::{Caveat, Estimate, EstimateVec, Estimates, Status};
pub use run::{Checkpoint, Job, Progress, Run};

/// One of something for each output, of which there is usually one.
type PerOutput<T> = smallvec::SmallVec<[T; 1]>;
