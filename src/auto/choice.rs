//! The automatic choice: the error that each pilot promises at the full budget, and which wins.
//!
//! A pilot shows the error on what it has sampled, and how fast that falls. It cannot show the features that
//! it missed, so those are taken from what other stages met. None of this reads the error budget.

use crate::Method;
use crate::engine::{Plan, TYPICAL_REPLICATES};
use crate::math::{exp, hypot, ln};
use crate::report::Summary;
use crate::set_up::SetUp;

/// A pilot has missed a value that would score this many times as much as any of its own samples. Scores are
/// predicted only to a factor of 1.5, and the largest of a few hundred varies by 2.
const MISSED: f64 = 3.0;
/// Eight replicates give an error only to about this factor. A smaller gain is taken for luck, both on independent
/// points and on Sobol points, which are the safest choice.
const NOISE: f64 = 1.35;
/// No method may promise more than this many times the error of Sobol points, on any output,
const MOST_LOSS: f64 = 1.5;
/// unless their relative error on some output is above this, which means fewer than 25 hits.
const UNRESOLVED: f64 = 0.2;
/// A smoothed lattice converges at third order, but reaches that later than a pilot ends. Its gain so far is
/// extrapolated with this many times the exponent.
const LATE_CONVERGENCE: f64 = 1.5;

/// A few short replicates of one method.
pub(super) struct Pilot<'p> {
    pub plan: Plan<'p>,
    /// Its samples, and the points of each replicate.
    pub len: u64,
    pub points: u64,
    pub summary: Summary,
    /// The size of each output's largest score.
    pub largest: Vec<f64>,
}

impl Pilot<'_> {
    /// The error that its own samples promise for an output, at a `budget`.
    fn extrapolated_error(&self, output: usize, budget: f64) -> f64 {
        let (own, points) = (&self.summary.outputs[output], self.points as f64);
        let ([error, independent], Plan { volume, control_variate, .. }) =
            (own.scatter, &self.plan);
        let mut square = (independent / error) * (independent / error);
        if self.plan.points.is_half_defensive {
            // Scores that are zero by design are no part of the integrand's variance.
            let mean = (own.estimate.value()
                - volume.times(control_variate.integrals[output]).rounded())
                / error;
            square -= mean * mean / self.len as f64;
        }
        // The error of independent points is known far better than that of eight replicates, so the gain on
        // it is soft-thresholded. What is left grows as a power of the count, trusted up to the count's square.
        let ln_gain = if square.is_nan() { 0.0 } else { ln(square.max(0.0)) / 2.0 };
        let luck = ln_gain.clamp(-ln(NOISE), ln(NOISE));
        let (error, ln_gain) = (error * exp(luck), (ln_gain - luck).max(0.0));
        let growth = (ln(budget / TYPICAL_REPLICATES as f64 / points) / ln(points)).clamp(0.0, 1.0);
        let order =
            if self.plan.method == Method::SmoothedLattice { LATE_CONVERGENCE } else { 1.0 };
        error * (self.len as f64 / budget).sqrt() * exp(-order * growth * ln_gain)
    }

    /// Its estimate, with an error that allows for the features which it missed.
    pub(super) fn estimate(&self, set_up: &SetUp) -> Summary {
        let mut summary = self.summary.clone();
        for (output, own) in summary.outputs.iter_mut().enumerate() {
            own.estimate.std_error =
                hypot(own.estimate.std_error, self.missed_error(set_up, output, self.len as f64));
        }
        summary
    }

    /// The largest error that a feature which it missed would cause at a `budget`.
    fn missed_error(&self, set_up: &SetUp, output: usize, budget: f64) -> f64 {
        let (plan, evidence) = (&self.plan, &set_up.evidence);
        let extremes =
            evidence.of(output).map(|own| (own.size_as_score(plan, output), exp(own.ln_mass)));
        let extremes = extremes.filter(|&(score, _)| score > MISSED * self.largest[output]);
        let features = evidence.features(output);
        let features = features.map(|own| (own.score(plan), own.jump * own.volume));
        // Its hits are a Poisson count, and with none the whole of its mass is lost.
        let error = |(score, mass): (f64, f64)| (mass.sqrt() * (score / budget).sqrt()).min(mass);
        plan.volume.times(extremes.chain(features).map(error).fold(0.0, f64::max)).rounded().abs()
    }
}

/// The method with the least error at a `budget`, in geometric mean over the outputs.
pub(super) fn winner(set_up: &SetUp, pilots: &[Pilot], budget: f64) -> Option<Method> {
    // A constant is the same to every method.
    let varies =
        |&output: &usize| pilots.iter().any(|pilot| !pilot.summary.outputs[output].is_flat);
    let outputs = Vec::from_iter((0..set_up.outputs()).filter(varies));
    let promises = Vec::from_iter(pilots.iter().filter(|_| !outputs.is_empty()).map(|pilot| {
        let error = |&output: &usize| {
            let missed = pilot.missed_error(set_up, output, budget);
            // Among many outputs, one may have left no evidence. A pilot that missed all of it does no better
            // than independent points.
            let size = |other: &Pilot| {
                other.summary.outputs[output].scatter[1] * (other.len as f64 / budget).sqrt()
            };
            match pilot.summary.outputs[output].is_flat {
                false => hypot(pilot.extrapolated_error(output, budget), missed),
                true if missed > 0.0 => missed,
                true => pilots.iter().map(size).fold(0.0, f64::max),
            }
        };
        (pilot.plan.method, Vec::from_iter(outputs.iter().map(error)))
    }));
    let is_resolved = |(&output, &error): (&usize, &f64)| {
        pilots
            .iter()
            .any(|pilot| error < UNRESOLVED * pilot.summary.outputs[output].estimate.value().abs())
    };
    let sobol =
        promises.iter().find(|(method, _)| *method == Method::Sobol).map(|(_, errors)| errors);
    let limits = sobol.filter(|errors| outputs.iter().zip(*errors).all(is_resolved));
    let is_safe = |errors: &[f64]| {
        errors
            .iter()
            .zip(limits.into_iter().flatten())
            .all(|(own, sobol)| *own <= MOST_LOSS * sobol)
    };
    let loss = |(method, errors): &(Method, Vec<f64>)| {
        let mean = errors.iter().map(|&error| ln(error.max(f64::MIN_POSITIVE))).sum::<f64>()
            / errors.len() as f64;
        if *method == Method::Sobol { mean - ln(NOISE) } else { mean }
    };
    let safe = promises.iter().filter(|(_, errors)| is_safe(errors));
    safe.min_by(|a, b| loss(a).total_cmp(&loss(b))).map(|&(method, _)| method)
}
