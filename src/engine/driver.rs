//! The one loop behind every run: serial or parallel, with or without a tolerance, fresh or resumed.

use std::ops::ControlFlow;

use super::oracle::Replay;
use super::pace::Pace;
use super::state::Takeover;
use super::stopping::Verdict;
use super::{
    Accumulation, Executor, Interrupt, Pipeline, Results, Settings, State, Stopping, Tolerance,
    Worker,
};
use crate::accumulate::{Sums, Tally};
use crate::batch::CallerWords;
use crate::kernel::Evaluator;
use crate::points::derive_key;
use crate::problem::Problem;
use crate::report::{LEAST_TO_GROUP, Segment, Summary};
use crate::simd::Recycling;
use crate::{Error, Status, auto};

/// A step of over this many blocks ends at a whole one.
const LONG_STEP: u64 = 16;

pub(crate) type Observer<'a> = &'a mut dyn FnMut(&Driver) -> ControlFlow<()>;

/// What one call of [`Driver::run`] works with.
pub(super) struct Context<'w, 'k, 'o> {
    pub executor: Executor<'w, 'k>,
    pub observer: Option<Observer<'o>>,
    /// Only a run that goes in steps needs a clock.
    pub pace: Option<Pace>,
    /// Whether the driver is dropped at the end, so that no scores need be kept.
    is_one_shot: bool,
}

/// A measurement that has not ended the run, from which the set-up judges whether to go on itself.
pub(crate) struct Review<'a> {
    pub pipeline: &'a Pipeline<'a>,
    /// Those of the current pass.
    pub sums: &'a Sums,
    pub has_ended_a_pass: bool,
    /// If it has just missed its tolerance: its estimate, and its error as a multiple of what is allowed.
    pub shortfall: Option<&'a (Summary, f64)>,
    pub tolerance: Option<Tolerance>,
    /// The samples of all its passes, the evaluations of the whole run, and those that are left.
    pub measured: u64,
    pub spent: u64,
    pub left: u64,
}

pub(crate) struct Driver<'p> {
    pub problem: &'p Problem,
    pub settings: Settings,
    pub state: State,
    /// That of the measurement's current pass. There is none during the set-up.
    pub(super) pipeline: Option<Pipeline<'p>>,
    /// Work from other revisions of the sampling.
    pub(super) sealed: Vec<Segment>,
    /// The best estimate from an earlier stage, to show until the measurement has caught up.
    pub(super) interim: Option<Summary>,
}

impl<'p> Driver<'p> {
    pub(crate) fn new(problem: &'p Problem, outputs: usize, settings: Settings) -> Self {
        let evaluations = 0..settings.budget;
        let set_up =
            auto::State::new(problem, outputs, settings.seed, evaluations, settings.tolerance);
        Self::starting(problem, settings, set_up, None, Vec::new())
    }

    fn starting(
        problem: &'p Problem,
        settings: Settings,
        set_up: auto::State,
        takeover: Option<Takeover>,
        sealed: Vec<Segment>,
    ) -> Self {
        let state = State {
            spent: set_up.first,
            measurement: set_up.measurement_without_set_up(),
            set_up,
            passes: None,
            accumulation: Accumulation::starting_at(0),
            stopping: Stopping::default(),
            takeover,
        };
        let mut driver = Self { problem, settings, state, pipeline: None, sealed, interim: None };
        driver.start_pass(None);
        driver
    }

    /// Goes on from a state of this revision of the sampling, and its results.
    pub(crate) fn resumed(
        problem: &'p Problem,
        settings: Settings,
        mut state: State,
        mut results: Results,
    ) -> Self {
        results.segments.truncate(state.takeover.map_or(0, |takeover| takeover.segments));
        if let Some(takeover) = state.takeover.as_mut().filter(|_| settings.shard.1 == 1) {
            takeover.end = settings.budget;
        }
        let pipeline = state.pipeline(problem, &settings, None);
        Self { problem, settings, state, pipeline, sealed: results.segments, interim: None }
    }

    /// Keeps the results of any revision, and makes what remains to be made on fresh points.
    pub(crate) fn taking_over(
        problem: &'p Problem,
        outputs: usize,
        settings: Settings,
        results: Results,
    ) -> Self {
        let Results { evaluations, repeated, remaining, stopped_early, segments, bounds } = results;
        let stopped_early = stopped_early && remaining == 0;
        let remaining = if problem.scale.check_budget(remaining).is_ok() { remaining } else { 0 };
        let (key, end) = (derive_key(!settings.seed, settings.shard.0), evaluations + remaining);
        let mut set_up =
            auto::State::new(problem, outputs, key, evaluations..end, settings.tolerance);
        set_up.evidence.bounds = bounds;
        let takeover = Takeover { segments: segments.len(), repeated, stopped_early, end };
        Self::starting(problem, settings, set_up, Some(takeover), segments)
    }

    /// A run from start to end on this thread.
    pub(crate) fn once(
        kernel: &Evaluator,
        n: u64,
        seed: u64,
        caller: Option<CallerWords>,
    ) -> Result<Summary, Error> {
        let settings = Settings::new("n", n, seed)?;
        kernel.problem.check_method()?;
        Driver::new(kernel.problem, kernel.outputs, settings)
            .drive(&mut Context::one_shot(kernel, caller))
    }

    /// Runs only the set-up of a `problem` that has the kernel's domain, on this thread.
    pub(crate) fn set_up_once(
        problem: &Problem,
        kernel: &Evaluator,
        settings: Settings,
    ) -> Result<auto::State, Error> {
        let mut driver = Driver::new(problem, kernel.outputs, settings);
        if !problem.volume.is_zero()
            && let Err(Interrupt::Failed(error)) =
                driver.set_up(&mut Context::one_shot(kernel, None))
        {
            return Err(error);
        }
        Ok(driver.state.set_up)
    }

    /// Runs to the end, or until the observer breaks.
    pub(crate) fn run(
        &mut self,
        executor: Executor,
        observer: Option<Observer>,
    ) -> Result<Summary, Error> {
        // An integrand that may fail goes in steps too, so that a failure loses only the last.
        let may_fail = self.problem.batched.is_some();
        let pace = (observer.is_some() || executor.threads() > 1 || may_fail).then(Pace::start);
        self.drive(&mut Context { executor, observer, pace, is_one_shot: false })
    }

    fn drive(&mut self, context: &mut Context) -> Result<Summary, Error> {
        self.problem.scale.check_budget(self.budget())?;
        if self.problem.volume.is_zero() {
            let summary = Summary::without_samples(self.outputs(), 0.0);
            return Ok(self.finished(summary, true));
        }
        let _recycling = self.problem.batched.map(|_| Recycling::start());
        match self.run_to_the_end(context) {
            Ok(summary) => Ok(summary),
            Err(Interrupt::Paused) => self.running_summary(),
            Err(Interrupt::Failed(error)) => Err(error),
        }
    }

    fn run_to_the_end(&mut self, context: &mut Context) -> Result<Summary, Interrupt> {
        loop {
            self.set_up(context)?;
            let (position, end) = (self.state.accumulation.position(), self.samples().end);
            let goal = self
                .next_check()
                .map_or(end, |check| end.min(position + check.saturating_sub(self.measured())));
            match self.measure_until(goal, context) {
                Err(Interrupt::Paused) if self.has_spent_its_budget() => {}
                outcome => outcome?,
            }
            let shortfall = match self.check()? {
                ControlFlow::Break(summary) => return Ok(summary),
                ControlFlow::Continue(shortfall) => shortfall,
            };
            if !self.revise_set_up(shortfall)?
                && self.state.accumulation.position() == end
                && let Some(next) = self.next_pass()
            {
                (self.state.passes, self.state.spent) = (self.tally()?, self.evaluations());
                self.state.measurement = Some(next);
                self.start_pass(context.executor.worker.caller);
            }
        }
    }

    /// Runs the set-up, unless it is done, and starts the measurement.
    fn set_up(&mut self, context: &mut Context) -> Result<(), Interrupt> {
        if self.state.measurement.is_none() {
            let (problem, budget, tolerance) =
                (self.problem, self.budget(), self.settings.tolerance);
            let oracle = &mut Replay { driver: self, context, given: 0, before_last: 0 };
            let outcome = auto::set_up(oracle, problem, budget, tolerance);
            if let Err(Interrupt::Failed(Error::NotFinite { .. })) = outcome {
                // The caller may mend the integrand, and a replay would then repeat the bad value.
                let kept = oracle.before_last as usize;
                self.state.accumulation.pending.iter_mut().for_each(|row| row.truncate(kept));
            }
            self.state.measurement = Some(outcome?);
            self.start_pass(context.executor.worker.caller);
            context.pace.iter_mut().for_each(Pace::end_set_up);
        }
        Ok(())
    }

    fn start_pass(&mut self, caller: Option<CallerWords>) {
        self.pipeline = self.state.pipeline(self.problem, &self.settings, caller);
        self.state.accumulation = Accumulation::starting_at(self.samples().start);
    }

    /// Gives up the measurement if the set-up would rather go on, and returns whether it did.
    fn revise_set_up(&mut self, shortfall: Option<(Summary, f64)>) -> Result<bool, Error> {
        let may_revise = self.state.set_up.may_be_revised() && self.settings.shard.1 == 1;
        let Some(pipeline) = self.pipeline.as_ref().filter(|_| may_revise) else {
            return Ok(false);
        };
        let Some(Tally::Sums(sums)) = &self.state.accumulation.total(pipeline)? else {
            return Ok(false);
        };
        let spent = self.evaluations();
        let review = Review {
            pipeline,
            sums,
            has_ended_a_pass: self.state.accumulation.position() == self.samples().end,
            shortfall: shortfall.as_ref(),
            tolerance: self.settings.tolerance,
            measured: self.measured(),
            spent,
            left: self.budget() - spent,
        };
        let Some(set_up) = self.state.set_up.revised(&review) else { return Ok(false) };
        let state = &mut self.state;
        (state.set_up, state.spent, state.stopping) = (set_up, spent, Stopping::default());
        (state.measurement, state.passes) = (None, None);
        self.interim = shortfall.map(|(summary, _)| summary);
        self.start_pass(None);
        Ok(true)
    }

    /// Breaks with the result if the run ends here. If it has just missed its tolerance, it plans the
    /// next check, and goes on with its [shortfall](Review::shortfall).
    fn check(&mut self) -> Result<ControlFlow<Summary, Option<(Summary, f64)>>, Error> {
        let (measured, is_last) = (self.measured(), self.has_spent_its_budget());
        if !is_last && self.next_check().is_none_or(|check| measured < check) {
            return Ok(ControlFlow::Continue(None));
        }
        let mut summary = self.summary()?;
        let Some(tolerance) = &self.settings.tolerance else {
            return Ok(ControlFlow::Break(self.finished(summary, true)));
        };
        let (counted, is_choice) = (self.counted(), !is_last || self.took_over_a_stop());
        Ok(match self.state.stopping.judge(tolerance, &mut summary, counted, is_choice) {
            Verdict::Short(excess) if !is_last => {
                self.state.stopping.next_check =
                    Stopping::check_after(self.round(), measured, excess);
                ControlFlow::Continue(Some((summary, excess)))
            }
            verdict => ControlFlow::Break(self.finished(summary, matches!(verdict, Verdict::Done))),
        })
    }

    /// Every run ends here. It has converged if the stopping rule `is_satisfied`, and each interval
    /// that it reports meets the tolerance.
    fn finished(&self, summary: Summary, is_satisfied: bool) -> Summary {
        let mut estimates = summary.outputs.iter().map(|estimated| &estimated.estimate);
        let status = match self.settings.tolerance {
            _ if self.settings.shard.1 > 1 => Status::Unfinished,
            None => Status::Complete,
            Some(tolerance) if is_satisfied && estimates.all(|own| tolerance.is_met_by(own)) => {
                Status::Converged
            }
            Some(_) => Status::NotConverged,
        };
        summary.ended(self.evaluations(), status)
    }

    fn measure_until(&mut self, goal: u64, context: &mut Context) -> Result<(), Interrupt> {
        // Too few samples for groups get their covariance from their scores, so those are kept.
        let needs_scores = self.problem.is_grouped() && goal < LEAST_TO_GROUP;
        let is_one_shot = context.is_one_shot && !needs_scores;
        self.paced(goal, context, |Self { state, pipeline, .. }, end, executor| {
            pipeline.iter().try_for_each(|pipeline| match is_one_shot {
                true => state.accumulation.tally_blocks(end, pipeline, executor),
                false => state.accumulation.tally_until(end, pipeline, executor),
            })
        })
    }

    /// Has `advance` bring the accumulation to `goal`, in steps between which the observer is called.
    pub(super) fn paced(
        &mut self,
        goal: u64,
        context: &mut Context,
        advance: impl Fn(&mut Self, u64, Executor) -> Result<(), Error>,
    ) -> Result<(), Interrupt> {
        while self.state.accumulation.position() < goal {
            let position = self.state.accumulation.position();
            let Some(pace) = &mut context.pace else {
                return Ok(advance(self, goal, context.executor.alone())?);
            };
            let least = self.problem.least_batch(context.observer.is_some());
            let (count, threads) =
                pace.next_step(goal - position, least, context.executor.threads());
            let executor = if threads > 1 { context.executor } else { context.executor.alone() };
            let block_len = self.pipeline.as_ref().map_or(1, |own| own.stage.block_len());
            let mut end = position + count;
            if end < goal && count > LONG_STEP * block_len {
                end -= end % block_len;
            }
            advance(self, end, executor)?;
            pace.record(end - position, threads);
            if let Some(observer) = context.observer.as_mut().filter(|_| !pace.is_catching_up()) {
                if observer(self).is_break() {
                    return Err(Interrupt::Paused);
                }
                pace.resume();
            }
        }
        Ok(())
    }
}

impl<'w, 'k> Context<'w, 'k, '_> {
    fn one_shot(kernel: &'w Evaluator<'k>, caller: Option<CallerWords<'w>>) -> Self {
        let executor = Executor { worker: Worker { kernel, caller }, shared: None };
        Self { executor, observer: None, pace: None, is_one_shot: true }
    }
}
