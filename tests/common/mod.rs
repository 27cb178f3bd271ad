//! Shared by the tests, the honesty study and the peer comparison, each of which uses a part.
#![allow(dead_code)]

pub mod score;
pub mod suite;
pub mod table;

use mcquad::{Estimate, HitOrMiss, Integral, Method, Run, SampleMean};
use rand::SeedableRng;
use rand_pcg::Pcg64;
use statrs::distribution::{Binomial, DiscreteCDF};

pub fn rng(seed: u64) -> Pcg64 {
    Pcg64::seed_from_u64(seed)
}

pub const METHODS: [Method; 5] =
    [Method::Independent, Method::Sobol, Method::Lattice, Method::SmoothedLattice, Method::Vegas];

pub const ESTIMATORS: [&str; 3] = ["integrate", "SampleMean", "HitOrMiss"];

/// Runs one of [`ESTIMATORS`] on a case. Darts need a case with a box.
pub fn estimate(estimator: &str, case: &table::Case, run: &Run) -> Option<Estimate> {
    let (f, (a, b)) = (case.f, case.bounds);
    let result = match estimator {
        "integrate" => run.estimate(&Integral::new(f, a, b).unwrap()),
        "SampleMean" => run.estimate(&SampleMean::new(f, a, b).unwrap()),
        _ => run.estimate(&HitOrMiss::new(f, a, b, case.heights?.0, case.heights?.1).unwrap()),
    };
    Some(result.unwrap_or_else(|error| panic!("{estimator} on {}: {error}", case.name)))
}

/// The count that an event of probability `rate` exceeds in one of 10,000 sets of `runs`.
pub fn most_expected(rate: f64, runs: u32) -> u32 {
    let binomial = Binomial::new(rate, runs.into()).unwrap();
    (0..runs).find(|&count| binomial.sf(count.into()) < 1e-4).unwrap_or(runs)
}

/// Fails unless the estimate has no caveat, and its 99.999% interval holds the truth.
#[track_caller]
pub fn assert_covers(estimate: &Estimate, exact: f64) {
    assert_eq!(estimate.caveat(), None, "{estimate}");
    assert!(
        estimate.confidence_interval(0.999_99).unwrap().contains(&exact),
        "{estimate} misses {exact:e}"
    );
}
