//! How a method fares over many seeds.

use std::collections::BTreeMap;
use std::fmt;

use mcquad::{Error, Estimate, Status};
use rayon::prelude::*;

/// Relative errors are kept within these for their logarithms: below is rounding, and above is garbage.
const LEAST_ERROR: f64 = f64::EPSILON;
const MOST_ERROR: f64 = 1e3;

/// One run, and what it is judged against.
pub struct Trial {
    pub result: Result<Estimate, Error>,
    pub exact: f64,
    /// The absolute tolerance that the run was given, where that is checked.
    pub tolerance: Option<f64>,
    /// The run never met the feature in question, so nothing could have warned it.
    pub is_excused: bool,
}

impl Trial {
    pub fn new(result: Result<Estimate, Error>, exact: f64) -> Self {
        Self { result, exact, tolerance: None, is_excused: false }
    }
}

/// Counts over many runs. Each is kept apart, since a caveat is neither a miss nor a success.
#[derive(Debug, Default, Clone)]
pub struct Score {
    /// Runs that were not excused. The other counts are out of these.
    pub runs: u32,
    /// Runs that gave an `Err`.
    pub errors: u32,
    /// Runs with no caveat whose 95% interval missed the truth.
    pub misses: u32,
    /// Runs with no caveat whose 99.99% interval missed the truth.
    pub gross_misses: u32,
    pub caveats: u32,
    pub converged: u32,
    /// Runs that converged, and are farther from the truth than their tolerance.
    pub false_stops: u32,
    pub first_error: Option<Error>,
    // The rest cover excused runs too, so that methods are compared on the same seeds.
    estimates: u32,
    evaluations: u64,
    squared_errors: f64,
    fourth_powers: f64,
    methods: BTreeMap<String, u32>,
    /// The logarithms of each run's relative error, and of its relative error bar.
    pub(crate) ln_errors: [Vec<f64>; 2],
}

impl Score {
    /// Scores `run(seed)`, which gives an estimate and the truth, on the first `seeds` seeds.
    pub fn of(seeds: u64, run: impl Fn(u64) -> (Estimate, f64) + Sync) -> Self {
        Self::of_trials(seeds, |seed| {
            let (estimate, exact) = run(seed);
            Trial::new(Ok(estimate), exact)
        })
    }

    /// As [`of`](Self::of), for runs that may fail or be excused.
    pub fn of_trials(seeds: u64, run: impl Fn(u64) -> Trial + Sync) -> Self {
        // Adding in the order of the seeds gives the same sums on any number of threads.
        let trials: Vec<Trial> = (0..seeds).into_par_iter().map(&run).collect();
        let mut score = Self::default();
        trials.into_iter().for_each(|trial| score.add(trial));
        score
    }

    fn add(&mut self, Trial { result, exact, tolerance, is_excused }: Trial) {
        let estimate = match result {
            Ok(estimate) => estimate,
            Err(error) => {
                self.runs += 1;
                self.errors += 1;
                self.first_error.get_or_insert(error);
                return;
            }
        };
        let squared_error = (estimate.value() / exact - 1.0).powi(2);
        self.estimates += 1;
        self.evaluations += estimate.evaluations();
        self.squared_errors += squared_error;
        self.fourth_powers += squared_error * squared_error;
        let errors = [estimate.value() - exact, estimate.std_error()];
        for (logs, error) in self.ln_errors.iter_mut().zip(errors) {
            let error = (error / exact).abs();
            logs.push(if error < MOST_ERROR { error.max(LEAST_ERROR) } else { MOST_ERROR }.ln());
        }
        *self.methods.entry(format!("{:?}", estimate.method())).or_default() += 1;
        if is_excused {
            return;
        }
        let has_caveat = estimate.caveat().is_some();
        let misses =
            |level| !has_caveat && !estimate.confidence_interval(level).unwrap().contains(&exact);
        let converged = estimate.status() == Status::Converged;
        let is_outside = tolerance.is_some_and(|most| (estimate.value() - exact).abs() > most);
        self.runs += 1;
        self.misses += u32::from(misses(0.95));
        self.gross_misses += u32::from(misses(0.9999));
        self.caveats += u32::from(has_caveat);
        self.converged += u32::from(converged);
        self.false_stops += u32::from(converged && is_outside);
    }

    /// A count as a share of the runs.
    pub fn share(&self, count: u32) -> f64 {
        f64::from(count) / f64::from(self.runs)
    }

    pub fn relative_rmse(&self) -> f64 {
        (self.squared_errors / f64::from(self.estimates)).sqrt()
    }

    pub fn mean_evaluations(&self) -> f64 {
        self.evaluations as f64 / f64::from(self.estimates)
    }

    /// Satterthwaite's degrees of freedom for the mean squared error: one a run if the errors are
    /// normal, and fewer if a few runs carry it.
    pub(crate) fn freedom(&self) -> f64 {
        let count = f64::from(self.estimates);
        let kurtosis = count * self.fourth_powers / self.squared_errors.powi(2);
        // Errors that are all zero give NaN, which `max` drops.
        2.0 * count / (kurtosis.max(3.0) - 1.0)
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "runs {:4} errors {}", self.runs, self.errors)?;
        for (name, count) in [
            ("misses", self.misses),
            ("gross", self.gross_misses),
            ("caveats", self.caveats),
            ("converged", self.converged),
        ] {
            write!(out, " {name} {:5.1}%", 100.0 * self.share(count))?;
        }
        write!(out, " evaluations {:8.0}", self.mean_evaluations())?;
        write!(out, " rmse {:7.1e} |", self.relative_rmse())?;
        self.methods.iter().try_for_each(|(method, &count)| {
            write!(out, " {method} {:.0}%", 100.0 * f64::from(count) / f64::from(self.estimates))
        })
    }
}
