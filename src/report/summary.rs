//! The error formulas: the sample variance for independent points, and the scatter of the
//! replicates for nets.

use super::caveat::{replicate_dominates, sample_dominates};
use super::interval::Interval;
use super::{Caveat, Estimate, Status};
use crate::problem::Problem;
use crate::simd::LANES;
use crate::tally::{Moments, Tally, pairs, replicate_counts};
use crate::{Error, Method};

/// The estimates of every output of a run.
#[derive(Debug, Clone)]
pub struct Summary {
    pub(crate) estimates: Vec<Estimate>,
    pub(super) correlations: Vec<f64>,
    /// Whether enough has been seen to stop on the error bars alone.
    pub(crate) is_settled: bool,
}

/// The mean score and its sampling error, in the unit of its moments.
struct Scatter {
    mean: f64,
    error: f64,
    /// How many independent values the error rests on.
    values: f64,
    /// Of each replicate's mean from `mean`.
    deviations: Vec<f64>,
}

impl Scatter {
    fn new(moments: &Moments, count: u64) -> Self {
        let (mut values, mut mean, mut squares) =
            (count as f64, moments.sum / count as f64, moments.squares);
        let mut deviations = replicate_means(&moments.replicates, count);
        if !deviations.is_empty() {
            values = deviations.len() as f64;
            let origin = deviations[0];
            mean = origin + deviations.iter().map(|mean| mean - origin).sum::<f64>() / values;
            deviations.iter_mut().for_each(|deviation| *deviation -= mean);
            squares = deviations.iter().map(|deviation| deviation * deviation).sum();
        }
        if moments.min == moments.max {
            (mean, squares) = (moments.min / moments.unit(), 0.0);
        }
        let error =
            if values > 1.0 { (squares / (values * (values - 1.0))).sqrt() } else { f64::INFINITY };
        Self { mean, error, values, deviations }
    }

    /// Student's t covers too little when a few dozen replicates are skewed. The loss goes as
    /// skewness² / replicates, and fewer degrees of freedom make it up. That term counts double,
    /// because the runs that miss are those that underrate their skewness.
    fn degrees_of_freedom(&self) -> f64 {
        let per_norm = (self.error * (self.values * (self.values - 1.0)).sqrt()).recip();
        let lean: f64 =
            self.deviations.iter().map(|deviation| (deviation * per_norm).powi(3)).sum();
        let plain = self.values - 1.0;
        if lean.is_finite() { (plain / (1.0 + 2.0 * lean * lean * plain)).max(1.0) } else { plain }
    }
}

/// The error that these scores would have if they were independent, over the one that they have.
pub(crate) fn gain_over_independent(moments: &Moments, count: u64) -> f64 {
    let gain = moments.squares.sqrt() / count as f64 / Scatter::new(moments, count).error;
    if gain.is_finite() { gain.max(1.0) } else { 1.0 }
}

/// The means of the replicates that have had a turn among the first `count` samples.
fn replicate_means(sums: &[f64], count: u64) -> Vec<f64> {
    let counts = replicate_counts(count, sums.len());
    let mut means: Vec<f64> = sums.iter().zip(counts).map(|(sum, count)| sum / count).collect();
    means.truncate(count.div_ceil(LANES as u64).min(sums.len() as u64) as usize);
    means
}

impl Summary {
    /// Estimates that rest on no samples: exactly zero, or with an infinite error.
    pub(crate) fn without_samples(outputs: usize, std_error: f64) -> Self {
        let estimate = Estimate {
            value: 0.0,
            std_error,
            evaluations: 0,
            interval: Interval::Student { degrees_of_freedom: 0.0 },
            caveat: None,
            method: Method::Independent,
            status: Status::Unfinished,
        };
        Self {
            estimates: vec![estimate; outputs],
            correlations: Vec::from_iter(pairs(outputs).map(|_| 0.0)),
            is_settled: false,
        }
    }

    pub(crate) fn new(
        problem: &Problem,
        method: Method,
        centres: &[f64],
        tally: &Tally,
    ) -> Result<Self, Error> {
        let mut summary = Self {
            estimates: Vec::with_capacity(centres.len()),
            correlations: Vec::new(),
            is_settled: true,
        };
        let mut scatters = Vec::new();
        for (moments, &centre) in tally.outputs.iter().zip(centres) {
            let scatter = Scatter::new(moments, tally.count);
            let sampled_share =
                summary.push(problem, method, centre, moments, tally.count as f64, &scatter)?;
            if centres.len() > 1 {
                scatters.push((scatter, sampled_share));
            }
        }
        for ((i, j), &products) in pairs(centres.len()).zip(&tally.products) {
            let ((first, first_share), (second, second_share)) = (&scatters[i], &scatters[j]);
            let products = match &first.deviations[..] {
                [] => products,
                deviations => deviations.iter().zip(&second.deviations).map(|(a, b)| a * b).sum(),
            };
            let covariance = products / (first.values * (first.values - 1.0));
            let correlation = covariance / first.error / second.error * first_share * second_share;
            summary.correlations.push(if correlation.is_finite() {
                correlation.clamp(-1.0, 1.0)
            } else {
                0.0
            });
        }
        Ok(summary)
    }

    /// Adds one output's estimate, and returns the part of its error that comes from sampling.
    fn push(
        &mut self,
        problem: &Problem,
        method: Method,
        centre: f64,
        moments: &Moments,
        count: f64,
        scatter: &Scatter,
    ) -> Result<f64, Error> {
        let (unit, mean) = (moments.unit(), scatter.mean);
        let per_score = problem.volume.times(unit);
        let scaled = |amount: f64| {
            if amount.is_finite() { per_score.times(amount).rounded().abs() } else { amount }
        };
        let constant = centre + problem.darts.map_or(0.0, |darts| darts.baseline);
        let value = if constant == 0.0 {
            per_score.times(mean)
        } else {
            problem.volume.times(constant + mean * unit)
        };
        let value = value.to_f64()?;

        let varies = moments.min < moments.max;
        let mean_square = mean * mean + moments.squares / count;
        let (mut sampling, mut interval) = (
            scaled(scatter.error),
            Interval::Student { degrees_of_freedom: scatter.degrees_of_freedom() },
        );
        if let Some(darts) = problem.darts {
            let hits =
                |sign: f64| ((mean_square + sign * mean) * unit / 2.0 * count).round() / count;
            let shares = [darts.signs[0].then(|| hits(1.0)), darts.signs[1].then(|| hits(-1.0))];
            let area = problem.volume.rounded();
            interval = Interval::Binomial { darts: count, shares, area };
            // Darts that all agree are no proof: allow for one that would not have.
            sampling = sampling.max(problem.volume.times(1.0 / count).rounded().abs());
        }

        let size = scaled(mean_square.sqrt()).min(f64::MAX) * problem.epsilon
            + problem.volume.times(constant).times(problem.epsilon).rounded().abs();
        let rounding = size * (problem.axes.len().max(1) as f64).sqrt();
        // Beyond the outermost floats x⁻ᵖ hides p / (1 − p) times what was found on them.
        let unresolved = scaled(4.0 * moments.outermost / count);
        let mut std_error = libm::hypot(sampling, rounding + unresolved);
        if value != 0.0 || varies {
            std_error = std_error.max(0f64.next_up());
        }

        let farthest = (moments.max / unit - mean).max(mean - moments.min / unit);
        let is_noisy = varies && sampling > rounding;
        let share = if is_noisy { farthest * farthest / moments.squares } else { 0.0 };
        // This much on the outermost floats takes a power of x below about −¾.
        let is_too_steep = unresolved > 2.0 * problem.epsilon.sqrt().sqrt() * value.abs();
        let caveat = if !varies && mean == 0.0 && centre == 0.0 {
            Some(Caveat::OnlyZeros)
        } else if is_noisy
            && (sample_dominates(share, count)
                || sampling > unresolved && replicate_dominates(&scatter.deviations))
        {
            Some(Caveat::FewSamplesDominate)
        } else if is_too_steep && unresolved > sampling / 10.0 && unresolved > rounding * 1e3 {
            Some(Caveat::UnresolvedBound)
        } else {
            None
        };
        // Stopping favours runs that underrate their variance, so it asks for more than a report.
        self.is_settled &= caveat.is_none() && (varies || problem.darts.is_some()) && share < 0.1;
        let status = Status::Unfinished;
        self.estimates.push(Estimate {
            value,
            std_error,
            evaluations: 0,
            interval,
            caveat,
            method,
            status,
        });
        Ok(sampling / std_error)
    }

    pub(crate) fn ended(mut self, evaluations: u64, status: Status) -> Self {
        for estimate in &mut self.estimates {
            (estimate.evaluations, estimate.status) = (evaluations, status);
        }
        self
    }

    /// The sum of the squared errors, each as a multiple of that output's error in `other`.
    pub(crate) fn error_relative_to(&self, other: &Self) -> f64 {
        let both = self.estimates.iter().zip(&other.estimates);
        both.map(|(own, other)| (own.std_error / other.std_error).powi(2)).sum::<f64>()
            / self.estimates.len() as f64
    }
}
