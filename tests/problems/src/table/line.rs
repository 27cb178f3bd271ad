//! The one-dimensional cases under each estimator, at three budgets.

use mcquad::Run;

use crate::line::{Case, Kind, Way, pairings};
use crate::{Bounds, Problem, Trial};

/// The RMSE that `integrate` must reach with 2¹⁶ evaluations or more.
fn target(case: &Case) -> Option<f64> {
    match (case.kind, case.name) {
        (Kind::Smooth, _) => Some(1e-9),
        (Kind::InfiniteRange, _) => Some(1e-8),
        (_, "x^-1/2" | "(1-x)^-1/2") => Some(1e-5),
        (_, "x<0.50001") => Some(2e-4),
        _ => None,
    }
}

fn bounds(way: Way, case: &Case, n: u64) -> Bounds {
    let honest = Bounds::honest().calibrated();
    let target = target(case).filter(|_| way == Way::Integrate && n > 1_000);
    let bounds = match case.kind {
        Kind::Singular if target.is_none() => honest,
        // Only a few dozen of 1,000 points land on one of these peaks.
        Kind::Peaked if n == 1_000 => honest,
        _ if n == 1_000 => Bounds::usable().calibrated(),
        _ => honest.caveats(0.02),
    };
    target.into_iter().fold(bounds, Bounds::rmse)
}

fn row(way: Way, case: Case, n: u64, bounds: Bounds) -> Problem {
    Problem::new(format!("line/{way:?}/{}/n={n}", case.name), bounds, move |seed, method| {
        Trial::new(case.estimate(way, &Run::new(n).seed(seed), method), case.exact)
    })
    .takes_method(way == Way::Integrate)
}

pub fn problems() -> Vec<Problem> {
    let mut problems = Vec::new();
    for (way, case) in pairings() {
        for (n, seeds) in [(1_000, 400), (1 << 16, 60), (1 << 20, 4)] {
            problems.push(row(way, case, n, bounds(way, &case, n)).quick(seeds));
        }
    }
    let divergent = Case {
        name: "1/x",
        kind: Kind::Singular,
        f: f64::recip,
        bounds: (0.0, 1.0),
        exact: f64::INFINITY,
        heights: None,
    };
    let flagged = |way| row(way, divergent, 1 << 16, Bounds::honest().flagged());
    problems.extend([Way::Integrate, Way::SampleMean].map(flagged));
    problems
}
