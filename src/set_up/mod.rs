//! What every set-up in several dimensions works with: its budget, samples of any plan, and the evidence
//! that they leave.
//!
//! The value comes from the measurement alone, on fresh points, so nothing that is learned here can
//! bias it.

mod evidence;
mod search;
mod target;
mod visits;

pub(crate) use evidence::{Evidence, Feature, Nominee};
pub(crate) use search::{
    FEW_HITS, POOR, Search, count_near_top, effective_samples, largest_size, mean_size, median,
    sizes,
};
#[cfg(test)]
pub(crate) use target::tests::with_target;
pub(crate) use target::{
    Halt, LN_ZERO, LnValues, Target, block_of, highest, to_ln_densities, unless_spent,
};
pub(crate) use visits::{Visit, Visits, ln_extent};

use crate::batch::{Points, Shape, Values};
use crate::engine::{Interrupt, Oracle, Pipeline, Plan, Stage, floor_power_of_two};
use crate::methods::Plain;
use crate::points::{Layout, Sequence, derive_key};
use crate::problem::Problem;
use crate::report::Summary;
use crate::simd::are_finite;
use crate::{Error, PerOutput};

/// The set-up stops growing with its budget here.
pub(crate) const LARGEST_SIZING: u64 = 1 << 21;
/// Its searches, grids and pilots take at most one part in this many of the budget.
pub(crate) const SET_UP_PARTS: u64 = 3;
/// A round of training, and a pilot, each take one part in this many.
pub(crate) const STAGE_PARTS: u64 = 64;
/// A stage holds its scores in memory: at most 32 MB of them.
const MOST_SCORES: u64 = 1 << 22;
/// A checkpoint keeps the values of all stages, so the set-up takes no optional ones past 256 MB.
const MOST_KEPT: u64 = 8 * MOST_SCORES;
/// The probe takes an odd number of points, which have a median.
const PROBE: u64 = 7;
const PROBE_OF_A_SMALL_BUDGET: u64 = 3;
/// An integrand counts as nearly constant if the probe's values differ by less than this share.
const NEARLY_CONSTANT: f64 = 0.01;

/// The set-up adapts only the axes that Sobol points cover.
pub(crate) fn adapted_axes(dimension: usize) -> usize {
    dimension.min(Sequence::Sobol.axes())
}

/// The location and the scale that are taken out of the integrand's values.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Normalisation {
    /// A typical value of each output, which plain points subtract as a control variate.
    pub medians: PerOutput<f64>,
    /// What importance sampling subtracts. It flattens f itself, which a shift would undo, so these are
    /// zero unless f is nearly constant.
    pub constants: PerOutput<f64>,
    /// Values are counted in units of 2^this.
    pub exponent: i32,
}

impl Normalisation {
    pub(crate) fn none(outputs: usize) -> Self {
        let zeros = PerOutput::from_elem(0.0, outputs);
        Self { medians: zeros.clone(), constants: zeros, exponent: 0 }
    }
}

pub(crate) struct SetUp<'o, 'p> {
    pub problem: &'p Problem,
    pub oracle: &'o mut dyn Oracle,
    pub key: u64,
    /// The evaluations that the run made before it.
    pub first: u64,
    /// The evaluations that it is sized for, with its measurement.
    pub budget: u64,
    pub normalisation: Normalisation,
    pub evidence: Evidence,
}

/// A finished stage of the set-up.
pub(crate) struct Samples<'p> {
    pub pipeline: Pipeline<'p>,
    /// A row of each for each output.
    pub values: Vec<Vec<f64>>,
    pub scores: Vec<Vec<f64>>,
    outermost: Vec<u64>,
}

impl Samples<'_> {
    /// Their own estimate, on the scale of the scores.
    pub(crate) fn summary(&self) -> Option<Summary> {
        let Pipeline { problem, stage, .. } = &self.pipeline;
        let tally =
            self.pipeline.tally_part(0, &self.scores, &self.outermost, 0..stage.len as usize);
        let counts = Layout::counts(stage.len, stage.replicates()).collect();
        let segments = &mut [stage.segment(problem, tally.ok()?, counts, stage.len as f64)];
        problem.scale.summary(problem, stage.outputs(), segments, &[], [0; 2]).ok()
    }
}

impl<'p> SetUp<'_, 'p> {
    pub(crate) fn outputs(&self) -> usize {
        self.normalisation.medians.len()
    }

    pub(crate) fn axes(&self) -> usize {
        adapted_axes(self.problem.axes.len())
    }

    fn spent(&self) -> u64 {
        self.oracle.evaluations() - self.first
    }

    /// A key that no earlier stage has had.
    pub(crate) fn next_key(&self) -> u64 {
        derive_key(self.key, self.oracle.evaluations())
    }

    /// Whether it stays within its share of the budget with this many more samples.
    pub(crate) fn has_room(&self, to_come: u64) -> bool {
        self.spent() + to_come
            <= (self.budget / SET_UP_PARTS).min(MOST_KEPT / self.outputs() as u64)
    }

    /// The power of two up to `len` that a stage can hold.
    pub(crate) fn held(&self, len: u64) -> u64 {
        floor_power_of_two(len.min(MOST_SCORES / self.outputs() as u64))
    }

    /// Samples a stage, and keeps its extremes as evidence. It fails with [`Error::Overflow`] if a score does.
    pub(crate) fn sample(&mut self, mut stage: Stage<'p>) -> Result<Samples<'p>, Interrupt> {
        stage.plan.exponent += self.normalisation.exponent;
        let (len, mut pipeline) = (stage.len, Pipeline::new(self.problem, stage, None));
        if self.oracle.is_parallel() {
            let Shape { capacity, alignment, .. } =
                Shape::large(self.problem.axes.len(), self.outputs());
            pipeline.shape = Shape { capacity, alignment, ..pipeline.shape };
        }
        let mut all = Vec::from_iter((0..self.outputs()).map(|_| Vec::with_capacity(len as usize)));
        let evaluate = &mut |points: Points, values: &mut Values| {
            self.oracle.evaluate(points, values)?;
            all.iter_mut()
                .enumerate()
                .for_each(|(output, row)| row.extend_from_slice(values.row(output)));
            Ok::<_, Interrupt>(())
        };
        let (scores, outermost) =
            pipeline.score_by(evaluate, None, 0..len, |rows, outermost| {
                Ok((Vec::from_iter(rows.iter().map(|row| row.to_vec())), outermost.to_vec()))
            })?;
        if !scores.iter().all(|row| are_finite(row)) {
            return Err(Error::Overflow.into());
        }
        let samples = Samples { pipeline, values: all, scores, outermost };
        self.evidence.add_samples(&samples);
        self.oracle.show(len, &|| samples.summary());
        Ok(samples)
    }

    /// The same for `len` points of a plan, with no replicates.
    pub(crate) fn sample_plan(
        &mut self,
        plan: Plan<'p>,
        len: u64,
    ) -> Result<Samples<'p>, Interrupt> {
        self.sample(Stage::single(plan, self.next_key(), len))
    }

    /// Finds a typical value of each output from a few independent points.
    pub(crate) fn probe(&mut self) -> Result<(), Interrupt> {
        let len = if self.budget > STAGE_PARTS * PROBE { PROBE } else { PROBE_OF_A_SMALL_BUDGET };
        let plan = Plain::Independent.plan(self.problem, &self.normalisation.medians);
        for (output, mut row) in self.sample_plan(plan, len)?.scores.into_iter().enumerate() {
            row.sort_unstable_by(f64::total_cmp);
            let (median, range) = (row[row.len() / 2], row[row.len() - 1] - row[0]);
            self.normalisation.medians[output] = median;
            if range <= median.abs() * NEARLY_CONSTANT {
                self.normalisation.constants[output] = median;
            }
        }
        Ok(())
    }

    /// Does some `work` on the log target, within half of the budget and the `most` evaluations. Every point
    /// that it visits becomes evidence. It gives none if the evaluations run out.
    pub(crate) fn explore<T>(
        &mut self,
        most: u64,
        work: impl FnOnce(&mut Target) -> Result<Option<T>, Halt>,
    ) -> Result<Option<T>, Interrupt> {
        let left = (self.budget.min(LARGEST_SIZING) / 2).saturating_sub(self.spent());
        let left = left.min(most).min(MOST_SCORES / self.outputs() as u64);
        let (Problem { axes, scale, .. }, key) = (self.problem, self.next_key());
        let constants = self.normalisation.constants.to_vec();
        let target = &mut Target::new(axes, *scale, constants, key, left, self.oracle);
        let found = unless_spent(work(target))?.flatten();
        self.evidence.add_visits(target, self.budget);
        Ok(found)
    }
}
