//! Heavy tails through `expectation`: those of finite variance pass, and the rest are flagged.

use mcquad::{Expectation, Run, expectation};
use rand_distr::{LogNormal, Open01, Pareto};

use crate::{Bounds, Problem, rng};

pub fn problems() -> Vec<Problem> {
    let log_normal = |sigma| LogNormal::new(0.0, sigma).unwrap();
    let mut problems = vec![
        // Just under a tenth.
        Problem::estimator(
            "tails/lognormal-1",
            0.5f64.exp(),
            Bounds::honest().caveats(0.0999),
            move |seed| expectation(|x: f64| x, log_normal(1.0), 10_000, &mut rng(seed)),
        )
        .quick(400),
        Problem::estimator(
            "tails/lognormal-2/rel_tol",
            2f64.exp(),
            Bounds::honest().converging(),
            move |seed| {
                let mean = Expectation::new(|x: f64| x, log_normal(2.0));
                Run::new(1_000_000).seed(seed).rel_tol(0.1).estimate(&mean)
            },
        ),
    ];
    let flagged = Bounds::honest().flagged();
    for n in [10_000, 100_000] {
        problems.push(Problem::estimator(
            format!("tails/reciprocal/n={n}"),
            f64::INFINITY,
            flagged,
            move |seed| expectation(f64::recip, Open01, n, &mut rng(seed)),
        ));
        for shape in [1.2, 1.5, 1.8] {
            let (name, mean) = (format!("tails/pareto-{shape}/n={n}"), shape / (shape - 1.0));
            problems.push(Problem::estimator(name, mean, flagged, move |seed| {
                expectation(|x: f64| x, Pareto::new(1.0, shape).unwrap(), n, &mut rng(seed))
            }));
        }
    }
    problems
}
