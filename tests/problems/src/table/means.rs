//! Means over every kind of distribution. Their tails are light, so any caveat is a false alarm.

use std::f64::consts::PI;

use mcquad::{Error, Estimate, Estimator, ImportanceSampling, expectation, instances};
use rand_distr::{Bernoulli, Exp1, Poisson, UnitSphere};
use rand_pcg::Pcg64;

use crate::{Bounds, Problem, rng};

const N: u64 = 3_000;

fn row(name: &str, exact: f64, run: fn(&mut Pcg64) -> Result<Estimate, Error>) -> Problem {
    let bounds = Bounds::honest().calibrated().caveats(0.0);
    Problem::estimator(format!("means/{name}"), exact, bounds, move |seed| run(&mut rng(seed)))
        .quick(400)
}

pub fn problems() -> Vec<Problem> {
    vec![
        row("poisson", 12.0, |rng| expectation(|k: f64| k * k, Poisson::new(3.0).unwrap(), N, rng)),
        row("bernoulli", 0.3, |rng| expectation(f64::from, Bernoulli::new(0.3).unwrap(), N, rng)),
        row("sphere", 1.0 / 3.0, |rng| {
            expectation(|[x, y, _]: [f64; 3]| x * x + y, UnitSphere, N, rng)
        }),
        row("importance", 0.5, |rng| {
            ImportanceSampling::new(|x: f64| (-2.0 * x).exp(), Exp1, |x| (-x).exp())
                .estimate(N, rng)
        }),
        row("direct", PI, |rng| instances::pi().estimate_direct(N, rng)),
    ]
}
