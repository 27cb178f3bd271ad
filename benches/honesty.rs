//! The full study of error bars: `cargo bench --bench honesty [-- table | suite | tolerance]`.
//!
//! It prints one row a case, and fails if any misses its target.

#[path = "../tests/common/mod.rs"]
mod common;

use std::process::ExitCode;

use common::score::Score;
use common::suite::{DIMENSIONS, Family};
use common::table::{Case, Kind, table};
use common::{ESTIMATORS, estimate};
use mcquad::{Integral, Run, Status};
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

/// How often a run that says it converged is within `tolerance`, and what it spends.
fn tolerance_row(name: &str, tolerance: f64, run: impl Fn(Run) -> (mcquad::Estimate, f64)) -> Row {
    let (mut converged, mut misses, mut spent) = (0, 0, 0);
    for seed in 0..SEEDS {
        let (estimate, exact) = run(Run::new(1 << 20).seed(seed).abs_tol(tolerance));
        if estimate.status() == Status::Converged {
            converged += 1;
            misses += u32::from((estimate.value() - exact).abs() > tolerance);
        }
        spent += estimate.evaluations();
    }
    let within = 1.0 - f64::from(misses) / SEEDS as f64;
    let text = format!(
        "{name:26} | converged {converged:4} within or flagged {within:.3} evaluations {}",
        spent / SEEDS
    );
    (text, within >= 0.93)
}

fn study_tolerance() -> Vec<Row> {
    // The half-width that a plain run of this size reaches is a tolerance that takes some work.
    let reachable =
        |run: &dyn Fn(Run) -> mcquad::Estimate| 2.0 * run(Run::new(30_000).seed(SEEDS)).std_error();
    println!("Tolerances that take about 30,000 evaluations");
    let cases = table();
    let lines = applicable(&cases).into_par_iter().map(|(estimator, case)| {
        let run = |run: Run| estimate(estimator, case, &run).unwrap();
        tolerance_row(&format!("{estimator} {}", case.name), reachable(&run), |settings| {
            (run(settings), case.exact)
        })
    });
    let boxes = Family::ALL.into_par_iter().flat_map(|family| [(family, 2), (family, 8)]).map(
        |(family, dimension)| {
            let (f, exact) = family.member(dimension, 0);
            let integral = Integral::over(f, vec![(0.0, 1.0); dimension]).unwrap();
            let run = |run: Run| run.estimate(&integral).unwrap();
            tolerance_row(&format!("{family:?} {dimension}"), reachable(&run), |settings| {
                (run(settings), exact)
            })
        },
    );
    lines.chain(boxes).collect()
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
