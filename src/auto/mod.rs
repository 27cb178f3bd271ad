//! Which methods are tried, in what order, and which wins.
//!
//! This is all that the engine sees of them: a [`State`] that checkpoints keep, a [`set_up`] that works on
//! it, and then a plan.

mod candidates;
mod choice;
mod edges;
mod selection;

use std::ops::Range;
use std::sync::Arc;

use crate::engine::{
    Interrupt, LEAST_FOR_REPLICATES, Measurement, Plan, Resumable, Review, Tolerance,
};
use crate::methods::quadrature::{self, Goal, Partition};
use crate::methods::{Fitted, Plain};
use crate::points::derive_key;
use crate::problem::Problem;
use crate::report::Summary;
use crate::set_up::{Evidence, LARGEST_SIZING, Normalisation, SET_UP_PARTS, SetUp};
use selection::Selection;

/// Independent samples meet a one-in-a-thousand event within this many, in 999 runs of 1,000.
pub(crate) const MIN_EVALUATIONS: u64 = 7_000;
/// A run with a tolerance may need only a sliver of its budget. Its first set-up is sized for this many times
/// its least evaluations,
const FIRST_BUDGET_FACTOR: u64 = 4;
/// and for no fewer than pilots need twice over.
const LEAST_FIRST_BUDGET: u64 = 1 << 13;
/// A set-up is outgrown once its measurement has this many times the budget that it was sized for,
const OUTGROWN_AT: u64 = 2;
/// and the error is still this many times too large.
const FAR_OFF: f64 = 4.0;
/// It is then done again for this many times the budget.
const BUDGET_GROWTH: u64 = 16;

/// A run's set-up, from before its start until after its end.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct State {
    pub key: u64,
    pub outputs: usize,
    /// The evaluations that the run made before it, and those that were then left.
    pub first: u64,
    available: u64,
    /// The evaluations that it is sized for.
    pub budget: u64,
    pub evidence: Evidence,
    normalisation: Normalisation,
    /// The modes that it, or the one before it, has found. A later search starts from them too.
    modes: Vec<Vec<f64>>,
    /// Whether a larger budget might teach it more.
    may_grow: bool,
    step: Step,
}

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
enum Step {
    /// The sweeps of a line grow with the budget, so it cannot be replayed, and keeps a state of its own.
    Partitioning(Box<Partition>),
    Selecting,
    Done(Fitted),
}

/// The evaluations before which a tolerance does not stop a run, unless the caller says otherwise.
pub(crate) fn min_evaluations(problem: &Problem) -> u64 {
    quadrature::min_evaluations(problem).unwrap_or(MIN_EVALUATIONS)
}

impl State {
    /// For a run that may make these `evaluations`.
    pub(crate) fn new(
        problem: &Problem,
        outputs: usize,
        key: u64,
        evaluations: Range<u64>,
        tolerance: Option<Tolerance>,
    ) -> Self {
        let (first, available) = (evaluations.start, evaluations.end - evaluations.start);
        let least = tolerance.map_or(u64::MAX, |tolerance| tolerance.min_evaluations);
        let step = if !problem.has_set_up() || available < LEAST_FOR_REPLICATES {
            Step::Done(Fitted::Plain(Plain::Independent))
        } else {
            let partition = Partition::of(problem, outputs, derive_key(!key, first), available);
            partition.map_or(Step::Selecting, Step::Partitioning)
        };
        Self {
            key,
            outputs,
            first,
            available,
            budget: least
                .saturating_mul(FIRST_BUDGET_FACTOR)
                .max(LEAST_FIRST_BUDGET)
                .min(available),
            evidence: Evidence::default(),
            normalisation: Normalisation::none(outputs),
            modes: Vec::new(),
            may_grow: false,
            step,
        }
    }

    pub(crate) fn fitted(&self) -> Option<&Fitted> {
        if let Step::Done(fitted) = &self.step { Some(fitted) } else { None }
    }

    /// The measurement of a new run that needs no set-up.
    pub(crate) fn measurement_without_set_up(&self) -> Option<Measurement> {
        self.fitted().map(|_| Measurement::independent(self.first))
    }

    /// Once it is done, the plan for replicates of so many `points`.
    pub(crate) fn plan<'p>(&self, problem: &'p Problem, points: u64) -> Option<Plan<'p>> {
        let mut plan = self.fitted()?.plan(problem, &self.normalisation, points);
        plan.exponent += self.normalisation.exponent;
        if self.evidence.has_terms() {
            let evidence = self.evidence.clone();
            plan.error_budget.push(Box::new(move |measured| evidence.error_budget(measured)));
        }
        Some(plan)
    }

    /// An estimate to show before the measurement has its own, if the state holds one.
    pub(crate) fn interim(&self) -> Option<Summary> {
        match &self.step {
            Step::Partitioning(partition) => Some(partition.interim()),
            Step::Done(Fitted::Quadrature(partition)) => Some(partition.interim()),
            _ => None,
        }
    }

    pub(crate) fn may_be_revised(&self) -> bool {
        self.may_grow
    }

    /// Its successor, if the measurement so far shows that more set-up would pay.
    pub(crate) fn revised(&self, review: &Review) -> Option<Self> {
        if let Some(Fitted::Quadrature(partition)) = self.fitted() {
            let step = Step::Partitioning(Box::new(partition.reopened(review)?));
            return Some(Self { step, ..self.clone() });
        }
        let (&Review { measured, spent, left, pipeline, .. }, (summary, excess)) =
            (review, review.shortfall?);
        let is_outgrown = *excess > FAR_OFF
            && self.budget < LARGEST_SIZING
            && measured >= OUTGROWN_AT * self.budget
            && left >= SET_UP_PARTS * measured;
        is_outgrown.then(|| {
            let mut evidence = self.evidence.clone();
            evidence.add_sums(pipeline, review.sums);
            evidence
                .add_estimate(summary, &evidence.directions(pipeline.problem, &self.normalisation));
            Self {
                first: spent,
                available: left,
                budget: self.budget.saturating_mul(BUDGET_GROWTH).min(left),
                evidence,
                normalisation: Normalisation::none(self.outputs),
                step: Step::Selecting,
                ..self.clone()
            }
        })
    }
}

/// Runs the set-up to its end, for a run that ends at `budget` evaluations. It gives the measurement's size.
pub(crate) fn set_up(
    oracle: &mut dyn Resumable,
    problem: &Problem,
    budget: u64,
    tolerance: Option<Tolerance>,
) -> Result<Measurement, Interrupt> {
    let available = budget - oracle.state().first;
    if matches!(oracle.state().step, Step::Selecting) {
        let fitted = select(oracle, problem)?;
        let (spent, is_independent) =
            (oracle.evaluations(), fitted == Fitted::Plain(Plain::Independent));
        oracle.state().step = Step::Done(fitted);
        return Ok(match is_independent {
            true => Measurement::independent(spent),
            false => Measurement::replicated(spent, available, budget - spent),
        });
    }
    let goal =
        Goal::new(problem, oracle.state().outputs, available, tolerance, oracle.is_parallel());
    quadrature::refine(oracle, &goal, |state| match &mut state.step {
        Step::Partitioning(partition) => partition,
        _ => unreachable!("a set-up that is done has a measurement"),
    })?;
    let (spent, state) = (oracle.evaluations(), oracle.state());
    let Step::Partitioning(partition) = std::mem::replace(&mut state.step, Step::Selecting) else {
        unreachable!("it has just been refined")
    };
    let measurement = partition.measurement(&goal, spent, budget - spent);
    (state.step, state.may_grow) = (Step::Done(Fitted::Quadrature(Arc::from(partition))), true);
    Ok(measurement)
}

/// The state changes only once the selection has ended, so that one which is paused can run again.
fn select(oracle: &mut dyn Resumable, problem: &Problem) -> Result<Fitted, Interrupt> {
    let State { key, first, available, budget, evidence, normalisation, modes, .. } =
        oracle.state().clone();
    let set_up = SetUp { problem, oracle, key, first, budget, normalisation, evidence };
    let mut selection = Selection::new(set_up, available, &modes);
    let fitted = selection.run()?;
    let (modes, may_grow) = (selection.modes(), selection.has_adapted);
    let SetUp { normalisation, evidence, .. } = selection.set_up;
    oracle.commit();
    let state = oracle.state();
    (state.normalisation, state.evidence) = (normalisation, evidence);
    (state.modes, state.may_grow) = (modes, may_grow);
    Ok(fitted)
}
