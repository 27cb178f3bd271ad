//! The full study of error bars: `cargo bench --bench honesty [-- FILTER...]`.
//!
//! It runs each problem whose name contains a filter, prints a row for it, and fails if any misses
//! a bound. A filter that is a whole name picks that problem alone.
//!
//! `SEEDS` sets the number of seeds, 1,000 by default. The bounds make no room for the noise of
//! fewer. `METHOD` names a method, such as `Sobol`, and leaves out the problems that take none.
//!
//! With `--renew` among the filters it runs the quick cut instead, prints what the tests would fail
//! on, and records the figures as the new baseline.

use std::env::{self, VarError};
use std::process::ExitCode;

use mcquad::Method;
use mcquad_problems::{Baseline, METHODS, Problem, Rigour, failures, problems, quick_cut};

/// The parsed value of an environment variable, if it is set.
fn setting<T>(
    name: &str,
    rule: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    match env::var(name) {
        Err(VarError::NotPresent) => Ok(None),
        value => value
            .ok()
            .and_then(|text| parse(&text))
            .map(Some)
            .ok_or(format!("{name} must be {rule}")),
    }
}

fn select(filters: &[String], method: Option<Method>) -> Result<Vec<Problem>, String> {
    let mut problems = problems();
    problems.retain(|problem| method.is_none() || problem.takes_method);
    let names: Vec<String> = problems.iter().map(|problem| problem.name.clone()).collect();
    let matches = |filter: &String, name: &String| {
        if names.contains(filter) { name == filter } else { name.contains(filter) }
    };
    if let Some(idle) =
        filters.iter().find(|filter| !names.iter().any(|name| matches(filter, name)))
    {
        return Err(format!("no problem matches {idle:?}"));
    }
    problems.retain(|problem| {
        filters.is_empty() || filters.iter().any(|filter| matches(filter, &problem.name))
    });
    Ok(problems)
}

fn renew(selected: &[Problem]) {
    let (baseline, mut verdicts) = (Baseline::read(), Vec::new());
    for group in selected.chunk_by(|a, b| a.group() == b.group()) {
        let own = quick_cut(group);
        failures(&own, &baseline).iter().for_each(|failure| println!("{failure}"));
        verdicts.extend(own);
    }
    baseline.renew(
        selected,
        &verdicts,
        &Vec::from_iter(problems().into_iter().map(|own| own.name)),
    );
}

fn study() -> Result<(), String> {
    let seeds =
        setting("SEEDS", "a positive count", |text| text.parse().ok().filter(|&seeds| seeds > 0))?;
    let method = setting("METHOD", &format!("one of {METHODS:?}"), |text| {
        METHODS.into_iter().find(|method| format!("{method:?}").eq_ignore_ascii_case(text))
    })?;
    // Cargo adds `--bench`.
    let filters: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let problems = select(&filters, method)?;
    if env::args().any(|word| word == "--renew") {
        renew(&problems);
        return Ok(());
    }
    let mut failures = 0;
    for problem in &problems {
        let verdict = problem.judge(seeds.unwrap_or(1_000), method, Rigour::Study);
        println!("{verdict}");
        failures += usize::from(!verdict.missed.is_empty());
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} of {} problems missed a bound", problems.len())),
    }
}

fn main() -> ExitCode {
    match study() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}
