//! From a version-1 file to a record with no cursor.

use super::estimator::{Estimator, hash};
use super::{Version1, ledger};
use crate::accumulate::{Hits, Moments, Sums, Tally};
use crate::auto::MIN_EVALUATIONS;
use crate::engine::{Results, Settings, Tolerance};
use crate::problem::Problem;
use crate::report::{Segment, Summary, check_level};
use crate::run::checkpoint::{Record, require};
use crate::run::identity::Identity;
use crate::run::soundness::{check_settings, possible};
use crate::{Error, Method};

impl Version1 {
    /// `identity` is that of the problem.
    pub(crate) fn migrate(self, problem: &Problem, identity: Identity) -> Result<Record, Error> {
        let estimator = Estimator::of(&identity);
        require(self.outputs == identity.outputs && estimator.may_have(self.fingerprint), || {
            "it comes from an estimator with other bounds, outputs or method".to_owned()
        })?;
        let settings = self.settings();
        check_settings(&settings)?;
        let results = self.results(problem, &estimator)?;
        Ok(Record { label: self.label, identity, settings, results, cursor: None })
    }

    fn settings(&self) -> Settings {
        let super::Settings { seed, budget, tolerance, shard } = self.settings;
        let tolerance = tolerance.map(|tolerance| Tolerance {
            relative: tolerance.relative.get(),
            absolute: tolerance.absolute.get(),
            level: tolerance.level.get(),
            // A program that has not changed must not seem to ask for more.
            min_evaluations: MIN_EVALUATIONS,
        });
        Settings { seed, budget, tolerance, shard }
    }

    fn results(&self, problem: &Problem, estimator: &Estimator) -> Result<Results, Error> {
        let (plan, outputs) = (&self.state.plan, self.outputs);
        let stages = plan.stages(estimator, outputs, &self.settings)?;
        let stage = stages.set_up.as_ref().unwrap_or(&stages.measurement);
        let parts = self.state.ledger.parts(stage, outputs)?;
        let count = parts.iter().map(|part| part.count).sum::<u64>();
        let share = &stages.measurement.samples;
        let mut results = Results {
            evaluations: plan.spent + count,
            repeated: plan.spent,
            remaining: if estimator.volume.is_zero() { 0 } else { share.end - share.start },
            // Its error bar made no allowance for that, and stays as it was reported.
            stopped_early: false,
            segments: Vec::new(),
            bounds: plan.bounds(estimator, outputs),
        };
        let Some(all) = ledger::total(&parts).filter(|_| stages.set_up.is_none()) else {
            return Ok(Results { repeated: results.evaluations, ..results });
        };

        let mut segment = self.segment(problem, estimator, &all)?;
        results.remaining = results.remaining.saturating_sub(count);
        if self.has_converged(problem, &all, &segment) {
            results.remaining = 0;
        } else if results.remaining == 0
            && self.settings.shard.1 == 1
            && stage.replicates > 0
            && is_better(estimator, &parts[0], &all, &segment.offsets)
        {
            segment = self.segment(problem, estimator, &parts[0])?;
        }
        Ok(Results { segments: vec![segment], ..results })
    }

    fn segment(
        &self,
        problem: &Problem,
        estimator: &Estimator,
        sums: &Sums,
    ) -> Result<Segment, Error> {
        let (plan, baseline) = (&self.state.plan, estimator.baseline.unwrap_or(0.0));
        let method = plan.method(estimator);
        Ok(Segment {
            method,
            // The fingerprint keeps it apart from any later revision's.
            design: hash(self.fingerprint, self.settings.seed),
            scale: estimator.volume,
            offsets: plan.centres(method, self.outputs).iter().map(|at| at + baseline).collect(),
            counts: ledger::counts(sums.count, sums.outputs[0].replicates.len()),
            tally: match problem.darts {
                Some(darts) => Tally::Hits(hits(sums, darts.signs)?),
                None => Tally::Sums(sums.clone()),
            },
            error_budgets: Vec::new(),
            is_half_defensive: method == Method::Vegas,
        })
    }

    /// A run that stands at a check either stopped there, or was saved just before it was made.
    fn has_converged(&self, problem: &Problem, sums: &Sums, segment: &Segment) -> bool {
        let is_due = sums.count >= self.state.next_check;
        let Some(tolerance) = self.settings().tolerance.filter(|_| is_due) else { return false };
        let summary =
            Summary::new(problem, self.outputs, std::slice::from_ref(segment), &[], [0; 2]);
        let outputs = summary.map_or(Vec::new(), |summary| summary.outputs);
        let is_met = |output: usize| {
            let Some(estimated) = outputs.get(output) else { return false };
            let (estimate, moments) = (estimated.estimate, &sums.outputs[output]);
            let (unit, mean) = (moments.unit(), moments.sum / sums.count as f64);
            let farthest = (moments.max / unit - mean).max(mean - moments.min / unit);
            // No run stopped while one sample held a tenth of a variance that was above rounding.
            let is_settled = farthest * farthest <= 0.1 * moments.squares
                || estimate.std_error() <= 2.0 * estimated.floor;
            let allowed = tolerance.allowed(estimate.value().abs());
            (is_settled && !estimated.is_flat && estimate.caveat().is_none())
                && check_level(tolerance.level).is_ok()
                && estimate.half_width(tolerance.level) <= allowed
        };
        (0..self.outputs).all(is_met)
    }
}

/// Darts were stored as the moments of their scores: 1, 0 and −1.
fn hits(sums: &Sums, signs: [bool; 2]) -> Result<Hits, Error> {
    let Moments { min, max, sum, squares, .. } = sums.outputs[0];
    possible(max <= f64::from(signs[0]) && -min <= f64::from(signs[1]), "ledger")?;
    let scoring = match signs {
        [true, true] => squares + sum * sum / sums.count as f64,
        _ => sum.abs(),
    };
    let count = |sign: f64| ((scoring + sign * sum) / 2.0).round() as u64;
    let scored = [signs[0].then(|| count(1.0)), signs[1].then(|| count(-1.0))];
    Ok(Hits { darts: sums.count, scored })
}

/// An extended run reported its `first` tree alone if that had the smaller error. This holds to
/// that, unless the later samples met a spike: a score a whole range beyond the tree's.
fn is_better(estimator: &Estimator, first: &Sums, all: &Sums, centres: &[f64]) -> bool {
    let (mut ratios, mut has_spike) = (0.0, false);
    for ((own, whole), &centre) in first.outputs.iter().zip(&all.outputs).zip(centres) {
        let ratio = error(estimator, own, first.count, centre)
            / error(estimator, whole, all.count, centre)
            * (own.unit() / whole.unit());
        ratios += ratio * ratio;
        has_spike |= (whole.max - own.max).max(own.min - whole.min) > own.max - own.min;
    }
    ratios < centres.len() as f64 && !has_spike
}

/// The error that the release gave to replicates of equal length, in the unit of their moments.
fn error(estimator: &Estimator, moments: &Moments, count: u64, centre: f64) -> f64 {
    let (count, replicates) = (count as f64, moments.replicates.len() as f64);
    let mean = moments.sum / count;
    let deviations = moments.replicates.iter().map(|sum| sum * replicates / count - mean);
    let squares = deviations.map(|deviation| deviation * deviation).sum::<f64>();
    let size = (mean * mean + moments.squares / count).sqrt() + centre.abs() / moments.unit();
    let rounding = size * estimator.epsilon * (estimator.dimension() as f64).sqrt();
    let sampling = (squares / (replicates * (replicates - 1.0))).sqrt();
    libm::hypot(sampling, rounding + 4.0 * moments.outermost / count)
}
