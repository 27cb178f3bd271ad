//! Every problem with its bounds, one group a file.
//!
//! A problem named `family` draws its parameters from the seed. Each family keeps to what sampling
//! can settle: plain points touch its features in nearly all runs, or it is no harder than the
//! fixed problem beside it.

mod axes;
mod bumps;
mod certain;
mod choice;
mod discs;
mod formulas;
mod line;
mod means;
mod met;
mod modes;
mod paths;
mod peaks;
mod posteriors;
mod rare;
mod shapes;
mod singular;
mod spike;
mod steps;
mod suite;
mod tails;
mod tolerance;

use crate::Problem;

pub fn problems() -> Vec<Problem> {
    let groups = [
        rare::problems,
        certain::problems,
        discs::problems,
        bumps::problems,
        peaks::problems,
        posteriors::problems,
        modes::problems,
        shapes::problems,
        paths::problems,
        axes::problems,
        singular::problems,
        spike::problems,
        tails::problems,
        means::problems,
        line::problems,
        formulas::problems,
        met::problems,
        steps::problems,
        suite::problems,
        choice::problems,
        tolerance::problems,
    ];
    groups.iter().flat_map(|group| group()).collect()
}

/// Fails unless a true value agrees with one that was computed to 30 digits by other means.
#[cfg(test)]
#[track_caller]
fn assert_exact(integrand: crate::integrand::Integrand, expected: f64) {
    assert!((integrand.exact / expected - 1.0).abs() < 1e-12, "{:e}", integrand.exact);
}
