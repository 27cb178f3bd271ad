//! The estimates of a whole run: its segments joined, and held against all other evidence.

use super::correlations::Correlations;
use super::interval::Interval;
use super::{Caveat, Estimate, Segment, Status};
use crate::math::sort_by_key;
use crate::problem::Problem;
use crate::{Error, Method};

/// Samples that all agree are no proof. An error of this many samples that differ covers any event
/// that is rare enough to be missed in one run of 50.
pub(crate) const SAMPLES_THAT_DIFFER: f64 = 2.0;
/// A segment's caveat is the run's if it holds this share of the variance.
const NOTICEABLE: f64 = 0.1;
/// A segment spoils another if joining them would multiply the other's error by this. Two that are
/// equally good would need error bars eight times apart, which chance gives under once in 10,000 runs.
const SPOILING: f64 = 4.0;
/// The level at which the measurement must agree with other stages. With a few of them, under one
/// sound run in a thousand is flagged.
pub(crate) const AGREEMENT: f64 = 0.9999;

#[derive(Debug, Clone)]
pub struct Summary {
    pub(crate) outputs: Vec<OutputEstimate>,
    pub(super) correlations: Correlations,
    /// A histogram's, with the two outside its edges. Empty until the measurement starts.
    pub(crate) bins: Vec<Estimate>,
}

/// One output's estimate, with what the stopping rule and the choice of method need to know.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OutputEstimate {
    pub estimate: Estimate,
    /// The part of the error that more samples cannot lower.
    pub floor: f64,
    /// Whether every sample had the same value.
    pub is_flat: bool,
    /// Whether its caveat is only that the variance of a long tail may be infinite.
    pub is_borderline: bool,
    /// The error by the scatter of the scores alone, and what it would be if they were independent.
    pub scatter: [f64; 2],
}

impl OutputEstimate {
    pub(super) fn of(estimate: Estimate) -> Self {
        let scatter = [estimate.std_error; 2];
        Self { estimate, floor: 0.0, is_flat: false, is_borderline: false, scatter }
    }

    /// Adds the uncertainty of the error itself to it: one standard deviation of its estimate.
    pub(crate) fn allow_for_luck(&mut self) {
        if let Interval::Student { degrees_of_freedom } = self.estimate.interval {
            self.estimate.std_error *= 1.0 + (2.0 * degrees_of_freedom).sqrt().recip();
        }
    }

    /// This estimate with `factor` times the error in place of its caveat.
    pub(crate) fn widened(self, factor: f64) -> Self {
        let std_error = factor * self.estimate.std_error;
        let estimate = Estimate { std_error, caveat: None, ..self.estimate };
        Self { estimate, is_borderline: false, ..self }
    }
}

impl Summary {
    /// Outputs with no known correlation.
    pub(super) fn of(outputs: Vec<OutputEstimate>) -> Self {
        Self { outputs, correlations: Correlations::default(), bins: Vec::new() }
    }

    /// Estimates that rest on no samples: exactly zero, or with an infinite error.
    pub(crate) fn without_samples(outputs: usize, std_error: f64) -> Self {
        let estimated = OutputEstimate::of(Estimate::new(0.0, std_error, Method::FALLBACK));
        Self::of(vec![estimated; outputs])
    }

    /// Values and errors that rest on a control variate, and on no random sample yet.
    pub(crate) fn interim(method: Method, totals: impl Iterator<Item = [f64; 2]>) -> Self {
        let estimated =
            |[value, error]: [f64; 2]| OutputEstimate::of(Estimate::new(value, error, method));
        Self::of(totals.map(estimated).collect())
    }

    /// `bounds` holds, for each output or for none, the least and the most that other stages allow.
    /// `set_ups` holds the evaluations of the first segment's set-up, and of all later ones together.
    pub(crate) fn new(
        problem: &Problem,
        outputs: usize,
        segments: &[Segment],
        bounds: &[[f64; 2]],
        set_ups: [u64; 2],
    ) -> Result<Self, Error> {
        let mut summary = match segments {
            [] => return Ok(Self::without_samples(outputs, f64::INFINITY)),
            [only] => only.summary(problem)?,
            _ => Self::joined(problem, segments, set_ups)?,
        };
        for (output, estimated) in
            summary.outputs.iter_mut().enumerate().filter(|(_, estimated)| estimated.is_flat)
        {
            let count = segments.iter().map(|segment| segment.agreeing(output) as f64).sum::<f64>();
            // As with darts, the sample that differs is 0 where the others are not, or else 1.
            let Estimate { value, std_error, .. } = &mut estimated.estimate;
            let size = if *value == 0.0 { problem.volume.rounded() } else { *value };
            *std_error = libm::hypot(*std_error, size / count * SAMPLES_THAT_DIFFER);
        }
        for (estimated, &[least, most]) in summary.outputs.iter_mut().zip(bounds) {
            let estimate = &mut estimated.estimate;
            let gap = (least - estimate.value).max(estimate.value - most);
            if gap > 0.0 && gap > estimate.half_width(AGREEMENT) {
                (estimate.caveat, estimated.is_borderline) = (Some(Caveat::StagesDisagree), false);
            }
        }
        Ok(summary)
    }

    /// The weighted mean of the segments.
    fn joined(problem: &Problem, segments: &[Segment], set_ups: [u64; 2]) -> Result<Self, Error> {
        let mut pooled: Vec<(Segment, u64)> = Vec::new();
        for segment in segments {
            if !pooled.iter_mut().any(|(earlier, _)| earlier.absorb(segment)) {
                pooled.push((segment.clone(), set_ups[pooled.len().min(1)]));
            }
        }
        // A single sample has no error bar to lend.
        sort_by_key(&mut pooled, |(segment, _)| -(segment.tally.count() as f64));
        pooled.truncate(pooled.partition_point(|(segment, _)| segment.tally.count() > 1).max(1));
        if let [(only, _)] = &pooled[..] {
            return only.summary(problem);
        }
        let effort = |(segment, set_up): &(Segment, u64)| {
            let samples = segment.tally.count() as f64;
            Effort { samples, evaluations: samples + *set_up as f64 }
        };
        let efforts = Vec::from_iter(pooled.iter().map(effort));
        let parts: Vec<_> = Result::from_iter(pooled.iter().map(|(own, _)| own.summary(problem)))?;
        let of_output = |output: usize| {
            let outputs = Vec::from_iter(parts.iter().map(|part| part.outputs[output]));
            let weights = weights(&efforts, &outputs);
            (join(&weights, outputs), weights)
        };
        let (outputs, weights): (_, Vec<_>) = (0..parts[0].outputs.len()).map(of_output).unzip();
        // The bins take the weights of their total, so that they add up to it.
        let of_bin = |bin: usize| {
            let estimated = |own: Estimate| OutputEstimate {
                is_flat: own.value == 0.0,
                ..OutputEstimate::of(own)
            };
            join(&weights[0], parts.iter().map(|part| estimated(part.bins[bin]))).estimate
        };
        let mut whole = Self::of(outputs);
        whole.bins = (0..parts[0].bins.len()).map(of_bin).collect();
        let mut are_known = true;
        for (index, part) in parts.iter().enumerate() {
            let share = |(output, weights): (usize, &Vec<f64>)| {
                let [own, all] = [part, &whole].map(|of| of.outputs[output].estimate.std_error);
                weights[index] * own / all
            };
            let shares = Vec::from_iter(weights.iter().enumerate().map(share));
            whole.correlations.add(&part.correlations, &shares);
            are_known &= part.correlations.are_known()
                || !shares.iter().any(|share| share * share > NOTICEABLE);
        }
        if !are_known {
            whole.correlations = Correlations::default();
        }
        Ok(whole)
    }

    /// Finds any correlations that its sums could not give, from a row of all scores for each output.
    pub(crate) fn correlate(&mut self, rows: &[Vec<f64>]) -> Result<(), Error> {
        if rows.len() > 1 && !self.correlations.are_known() {
            self.correlations = Correlations::of_scores(rows, &self.outputs)?;
        }
        Ok(())
    }

    pub(crate) fn ended(mut self, evaluations: u64, status: Status) -> Self {
        for OutputEstimate { estimate, .. } in &mut self.outputs {
            (estimate.evaluations, estimate.status) = (evaluations, status);
        }
        self
    }
}

/// What went into a segment: its measured samples, and those together with its set-up.
struct Effort {
    samples: f64,
    evaluations: f64,
}

impl Effort {
    fn is_far_below(&self, other: &Self) -> bool {
        2.0 * self.evaluations <= other.evaluations
    }
}

/// Each segment's weight in one output, of which `outputs` holds its estimate.
///
/// Weights go by counts. Inverse variances would bias the mean, since a segment that misses a rare
/// large value is both too low and too sure. But a segment gets no weight if it would spoil a sound
/// one, and is unlikely to have met anything that the other missed.
fn weights(efforts: &[Effort], outputs: &[OutputEstimate]) -> Vec<f64> {
    let gives_way = |own: usize, other: usize| {
        let ([effort, theirs], [rough, precise]) =
            ([&efforts[own], &efforts[other]], [&outputs[own].estimate, &outputs[other].estimate]);
        let weight = effort.samples / (effort.samples + theirs.samples);
        let spoils = weight * rough.std_error > SPOILING * precise.std_error;
        if outputs[other].is_flat || precise.caveat.is_some() || theirs.is_far_below(effort) {
            false
        } else if effort.is_far_below(theirs) {
            spoils || disagree(rough, precise)
        } else {
            spoils && rough.caveat.is_none() && !disagree(rough, precise)
        }
    };
    let mut counts = Vec::from_iter(efforts.iter().map(|effort| effort.samples));
    for own in (0..counts.len()).rev() {
        // It gives way only to one that is still in, so some segment always is.
        if (0..counts.len()).any(|other| counts[other] > 0.0 && gives_way(own, other)) {
            counts[own] = 0.0;
        }
    }
    let total = counts.iter().sum::<f64>();
    counts.iter().map(|count| count / total).collect()
}

/// Whether their intervals have no value in common.
fn disagree(first: &Estimate, second: &Estimate) -> bool {
    (first.value - second.value).abs() > first.half_width(AGREEMENT) + second.half_width(AGREEMENT)
}

/// Joins estimates, the heaviest first, with Welch and Satterthwaite's degrees of freedom.
fn join(weights: &[f64], outputs: impl IntoIterator<Item = OutputEstimate>) -> OutputEstimate {
    let weighted = weights.iter().copied().zip(outputs);
    let parts = &Vec::from_iter(weighted.filter(|&(weight, _)| weight > 0.0));
    let sum = |of: fn(&OutputEstimate) -> f64| {
        parts.iter().map(|(weight, part)| weight * of(part)).sum::<f64>()
    };
    let errors = parts.iter().map(|(weight, part)| weight * part.estimate.std_error);
    let (value, std_error) =
        (sum(|part| part.estimate.value), errors.clone().fold(0.0, libm::hypot));
    let first = parts[0].1.estimate;
    let is_flat = parts.iter().all(|(_, part)| part.is_flat && part.estimate.value == first.value);
    let (mut uncertainty, mut caveat) = (0.0, first.caveat.filter(|_| is_flat));
    for (error, (weight, part)) in errors.zip(parts) {
        let share = if error > 0.0 { (error / std_error) * (error / std_error) } else { 0.0 };
        if let Interval::Student { degrees_of_freedom } = part.estimate.interval {
            uncertainty += share * share / degrees_of_freedom;
        }
        // A segment that saw one value has no error to show that it is far from the others.
        let is_astray = match part.is_flat {
            true => weight * (part.estimate.value - value).abs() > std_error,
            false => !parts[0].1.is_flat && disagree(&part.estimate, &first),
        };
        let own = part.estimate.caveat.filter(|_| share > NOTICEABLE);
        caveat = caveat.or(own).or((is_astray && !is_flat).then_some(Caveat::StagesDisagree));
    }
    let estimate = Estimate {
        interval: Interval::Student { degrees_of_freedom: uncertainty.max(f64::EPSILON).recip() },
        caveat,
        ..Estimate::new(value, std_error, first.method)
    };
    OutputEstimate { floor: sum(|part| part.floor), is_flat, ..OutputEstimate::of(estimate) }
}
