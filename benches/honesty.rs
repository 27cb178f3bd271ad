//! The full study of error bars: `cargo bench --bench honesty [-- table | suite | tolerance]`.
//!
//! It prints one row a case, and fails if any misses its target.

#[path = "../tests/common/mod.rs"]
mod common;

use std::process::ExitCode;

use common::score::Score;
use common::suite::{DIMENSIONS, Family};
use common::table::{Case, Kind, table};
use common::{ESTIMATORS, METHODS, estimate};
use mcquad::{Estimate, Expectation, Integral, Run, Status};
use rand_distr::StandardNormal;
use rayon::prelude::*;

const SEEDS: u64 = 1_000;

/// A line of the report, and whether it meets its targets.
type Row = (String, bool);

fn describe(score: &Score) -> String {
    format!(
        "rmse {:7.1e} honest {:.3} caveats {:.3}",
        score.relative_rmse(),
        score.honesty(),
        score.caveat_rate()
    )
}

fn applicable(cases: &[Case]) -> Vec<(&'static str, &Case)> {
    let all = ESTIMATORS
        .into_iter()
        .flat_map(|estimator| cases.iter().map(move |case| (estimator, case)));
    all.filter(|(estimator, case)| estimate(estimator, case, &Run::new(1).seed(0)).is_some())
        .collect()
}

fn study_table() -> Vec<Row> {
    let mut cases = table();
    let (f, bounds) = (f64::recip as fn(f64) -> f64, (0.0, 1.0));
    cases.push(Case {
        name: "1/x",
        kind: Kind::Singular,
        f,
        bounds,
        exact: f64::INFINITY,
        heights: None,
    });
    let row = |(estimator, case): (&str, &Case)| {
        let scores = [1_000, 1 << 16, 1 << 20].map(|n| {
            Score::of(SEEDS, |seed| {
                (estimate(estimator, case, &Run::new(n).seed(seed)).unwrap(), case.exact)
            })
        });
        let passes = if case.exact.is_infinite() {
            scores[1].caveat_rate() > 0.9
        } else {
            scores.iter().all(|score| score.honesty() >= 0.92)
                && (case.kind == Kind::Singular || scores[1].caveat_rate() < 0.02)
        };
        (
            format!(
                "{estimator:10} {:15} | {}",
                case.name,
                scores.each_ref().map(describe).join(" | ")
            ),
            passes,
        )
    };
    println!("The table, at n = 1,000 | 2^16 | 2^20");
    applicable(&cases).into_par_iter().map(row).collect()
}

fn study_suite() -> Vec<Row> {
    let row = |(family, dimension): (Family, usize)| {
        let score = Score::of(SEEDS, |seed| {
            let (f, exact) = family.member(dimension, seed);
            let integral = Integral::over(f, vec![(0.0, 1.0); dimension]).unwrap();
            (Run::new(1 << 18).seed(seed).estimate(&integral).unwrap(), exact)
        });
        let passes =
            score.honesty() >= 0.92 && !(family.is_smooth() && score.caveat_rate() >= 0.05);
        (format!("{:15} {dimension:2} | {}", format!("{family:?}"), describe(&score)), passes)
    };
    println!("The suite, at n = 2^18");
    let cells: Vec<_> = Family::ALL
        .into_iter()
        .flat_map(|family| DIMENSIONS.map(|dimension| (family, dimension)))
        .collect();
    cells.into_par_iter().map(row).collect()
}

/// How often a run that says it converged is within its tolerance, and what it spends.
fn tolerance_row(name: &str, exact: f64, run: impl Fn(Run) -> Estimate) -> Row {
    // The half-width that a plain run of this size reaches is a tolerance that takes some work.
    let tolerance = 2.0 * run(Run::new(30_000).seed(SEEDS)).std_error();
    let (mut converged, mut misses, mut spent) = (0, 0, 0);
    for seed in 0..SEEDS {
        let estimate = run(Run::new(1 << 20).seed(seed).abs_tol(tolerance));
        if estimate.status() == Status::Converged {
            converged += 1;
            misses += u32::from((estimate.value() - exact).abs() > tolerance);
        }
        spent += estimate.evaluations();
    }
    let within = 1.0 - f64::from(misses) / SEEDS as f64;
    let text = format!(
        "{name:34} | converged {converged:4} within or flagged {within:.3} evaluations {}",
        spent / SEEDS
    );
    (text, within >= 0.93)
}

fn study_tolerance() -> Vec<Row> {
    println!("Tolerances that take about 30,000 evaluations");
    let cases = table();
    let lines = applicable(&cases).into_par_iter().map(|(estimator, case)| {
        let name = format!("{estimator} {}", case.name);
        tolerance_row(&name, case.exact, |run| estimate(estimator, case, &run).unwrap())
    });
    let automatic =
        Family::ALL.into_iter().flat_map(|family| [(family, 2, None), (family, 8, None)]);
    let named = METHODS.map(|method| (Family::Continuous, 4, Some(method)));
    let boxes = Vec::from_iter(automatic.chain(named)).into_par_iter().map(
        |(family, dimension, method)| {
            let (f, exact) = family.member(dimension, 0);
            let integral = Integral::over(f, vec![(0.0, 1.0); dimension]).unwrap();
            let integral = method.into_iter().fold(integral, Integral::method);
            let name = format!("{family:?} {dimension} {method:?}");
            tolerance_row(&name, exact, |run| run.estimate(&integral).unwrap())
        },
    );
    let mean = Expectation::new(|z: f64| z * z, StandardNormal);
    let mean = tolerance_row("expectation z^2", 1.0, |run| run.estimate(&mean).unwrap());
    lines.chain(boxes).chain([mean]).collect()
}

fn main() -> ExitCode {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let studies = [
        ("table", study_table as fn() -> Vec<Row>),
        ("suite", study_suite),
        ("tolerance", study_tolerance),
    ];
    let mut code = ExitCode::SUCCESS;
    for (_, study) in studies
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        for (text, passes) in study() {
            println!("{text}{}", if passes { "" } else { "  MISSED" });
            if !passes {
                code = ExitCode::FAILURE;
            }
        }
    }
    code
}
