//! The one loop behind every run: serial or parallel, with or without a tolerance, fresh or resumed.

use std::ops::ControlFlow;

use super::pace::Pace;
use super::pipeline::Pipeline;
use super::schedule::{LEAST_FOR_REPLICATES, SET_UP_PARTS};
use super::state::Takeover;
use super::stopping::Verdict;
use super::{Accumulation, Executor, Phase, Results, Schedule, Settings, State, Stopping, Worker};
use crate::accumulate::Tally;
use crate::adapt::Samples;
use crate::batch::CallerWords;
use crate::kernel::Evaluator;
use crate::points::derive_key;
use crate::problem::Problem;
use crate::report::{LEAST_TO_GROUP, Segment, Summary};
use crate::simd::{LANES, Recycling, are_finite};
use crate::stage::adapted_axes;
use crate::{Error, Method, Status, VegasMap};

/// A run with a tolerance may need only a sliver of its budget. It first plans for this many times
/// its least evaluations, and for no fewer than pilots need twice over.
const FIRST_HORIZON: (u64, u64) = (4, 1 << 13);
/// A run redoes its set-up only if its error is this many times too large.
const FAR_OFF: f64 = 4.0;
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

pub(crate) struct Driver<'p> {
    pub problem: &'p Problem,
    pub settings: Settings,
    pub state: State,
    pub(super) pipeline: Pipeline<'p>,
    /// Work from other revisions of the sampling.
    pub(super) sealed: Vec<Segment>,
    /// The best estimate from an earlier stage, to show until this one has caught up.
    pub(super) earlier: Option<Summary>,
}

impl<'p> Driver<'p> {
    pub(crate) fn new(problem: &'p Problem, outputs: usize, settings: Settings) -> Self {
        let schedule =
            Schedule::new(problem, outputs, settings.seed, 0, settings.budget, horizon(&settings));
        Self::starting(problem, settings, schedule, None, None)
    }

    fn starting(
        problem: &'p Problem,
        settings: Settings,
        schedule: Schedule,
        takeover: Option<Takeover>,
        caller: Option<CallerWords>,
    ) -> Self {
        let (accumulation, stopping) = (Accumulation::starting_at(0), Stopping::default());
        let state = State { schedule, passes: None, accumulation, stopping, takeover };
        let mut driver = Self::at(problem, settings, state, Vec::new(), caller);
        driver.state.accumulation = Accumulation::starting_at(driver.samples().start);
        driver
    }

    fn at(
        problem: &'p Problem,
        settings: Settings,
        state: State,
        sealed: Vec<Segment>,
        caller: Option<CallerWords>,
    ) -> Self {
        let stage = state.schedule.stage(problem, state.budget(&settings));
        let pipeline = Pipeline::new(problem, stage, caller);
        Self { problem, settings, state, pipeline, sealed, earlier: None }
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
        Self::at(problem, settings, state, results.segments, None)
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
        // A logarithm's unit comes from its set-up, for which so few evaluations have no room.
        let remaining =
            if problem.is_ln && remaining < LEAST_FOR_REPLICATES { 0 } else { remaining };
        let (key, end) = (derive_key(!settings.seed, settings.shard.0), evaluations + remaining);
        let mut schedule =
            Schedule::new(problem, outputs, key, evaluations, end, horizon(&settings));
        schedule.evidence.bounds = bounds;
        let takeover = Takeover { segments: segments.len(), repeated, stopped_early, end };
        Self {
            sealed: segments,
            ..Self::starting(problem, settings, schedule, Some(takeover), None)
        }
    }

    /// A run from start to end on this thread.
    pub(crate) fn once(
        kernel: &Evaluator,
        n: u64,
        seed: u64,
        caller: Option<CallerWords>,
    ) -> Result<Summary, Error> {
        let (problem, settings) = (kernel.problem, Settings::new("n", n, seed)?);
        problem.check_method()?;
        let schedule =
            Schedule::new(problem, kernel.outputs, seed, 0, settings.budget, settings.budget);
        Driver::starting(problem, settings, schedule, None, caller)
            .drive(&mut Context::one_shot(kernel, caller))
    }

    /// Runs a set-up of at most `n` evaluations, for the map that it trains.
    pub(crate) fn train(kernel: &Evaluator, n: u64, seed: u64) -> Result<VegasMap, Error> {
        let problem = Problem { method: Some(Method::Vegas), map: None, ..kernel.problem.clone() };
        let settings = Settings::new("n", n.saturating_mul(SET_UP_PARTS), seed)?;
        let mut driver = Driver::new(&problem, kernel.outputs, settings);
        if !problem.volume.is_zero() {
            let _ = driver.set_up(&mut Context::one_shot(kernel, None))?;
        }
        let grids =
            driver.state.schedule.mixture(&problem).map_or(Vec::new(), |mixture| mixture.grids);
        Ok(VegasMap { dimension: problem.axes.len(), grids })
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
        if self.problem.is_ln && self.budget() < LEAST_FOR_REPLICATES {
            return Err(Error::invalid(
                "n",
                self.budget(),
                "a logarithm needs at least 100 samples",
            ));
        }
        if self.problem.volume.is_zero() {
            let summary = Summary::without_samples(self.outputs(), 0.0);
            return Ok(self.finished(summary, true));
        }
        let _recycling = self.problem.batched.map(|_| Recycling::start());
        loop {
            if self.set_up(context)?.is_break() {
                return self.running_summary();
            }
            let (position, end) = (self.state.accumulation.position(), self.samples().end);
            let goal = self
                .next_check()
                .map_or(end, |check| end.min(position + check.saturating_sub(self.measured())));
            if self.advance_to(goal, context)?.is_break() && !self.has_spent_its_budget() {
                return self.running_summary();
            }
            if let Some(summary) = self.check(context)? {
                return Ok(summary);
            }
            if self.state.accumulation.position() == self.samples().end
                && !self.reopen_survey(context)?
                && let Some(next) = self.state.schedule.next_pass(self.budget())
            {
                self.state.passes = self.tally()?;
                self.state.schedule.start_pass(next);
                self.start_stage(context);
            }
        }
    }

    fn set_up(&mut self, context: &mut Context) -> Result<ControlFlow<()>, Error> {
        if self.state.schedule.phase == Phase::Survey {
            return self.survey(context);
        }
        while !self.pipeline.stage.is_measurement {
            if self.state.schedule.is_exploring() {
                if self.explore(context)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
                continue;
            }
            if self.advance_to(self.pipeline.stage.len, context)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            let is_pilot = matches!(self.state.schedule.phase, Phase::Pilot(_));
            let is_finite = self.state.accumulation.pending.iter().all(|row| are_finite(row));
            if !is_finite && !is_pilot {
                return Err(Error::Overflow);
            }
            if context.observer.is_some() {
                self.earlier = self.running_summary().ok();
            }
            // A pilot whose weights overflow merely loses.
            let summary = is_pilot.then(|| self.own_summary().ok()).flatten();
            let (budget, Pipeline { stage, points, .. }) = (self.budget(), &self.pipeline);
            let scores = if is_finite { &self.state.accumulation.pending[..] } else { &[] };
            let samples = Samples {
                stage,
                points: &**points,
                axes: adapted_axes(self.problem.axes.len()),
                scores,
            };
            self.state.schedule.learn(self.problem, budget, samples, summary.as_ref());
            self.start_stage(context);
        }
        Ok(ControlFlow::Continue(()))
    }

    pub(super) fn start_stage(&mut self, context: &mut Context) {
        let stage = self.state.schedule.stage(self.problem, self.budget());
        self.pipeline = Pipeline::new(self.problem, stage, context.executor.worker.caller);
        self.state.accumulation = Accumulation::starting_at(self.samples().start);
        context.pace.iter_mut().for_each(Pace::resume);
    }

    /// The result, if the run ends here. If not, it plans the next check or a better set-up.
    fn check(&mut self, context: &mut Context) -> Result<Option<Summary>, Error> {
        let (measured, is_last) = (self.measured(), self.has_spent_its_budget());
        if !is_last && self.next_check().is_none_or(|check| measured < check) {
            return Ok(None);
        }
        let mut summary = self.summary()?;
        let Some(tolerance) = &self.settings.tolerance else {
            return Ok(Some(self.finished(summary, true)));
        };
        let (counted, is_choice) = (self.counted(), !is_last || self.took_over_a_stop());
        let excess = match self.state.stopping.judge(tolerance, &mut summary, counted, is_choice) {
            Verdict::Done => return Ok(Some(self.finished(summary, true))),
            Verdict::Short(excess) if !is_last => excess,
            _ => return Ok(Some(self.finished(summary, false))),
        };
        match self.state.schedule.outgrown(self.problem, self.budget(), measured) {
            Some(mut schedule) if excess > FAR_OFF => {
                let Pipeline { stage, points, .. } = &self.pipeline;
                if let Some(Tally::Sums(sums)) = self.state.accumulation.total(&self.pipeline)? {
                    schedule.evidence.see_sums(stage, &**points, &self.problem.axes, &sums);
                }
                schedule
                    .evidence
                    .see_estimate(&summary, &self.state.schedule.directions(self.problem));
                (self.state.schedule, self.state.passes) = (schedule, None);
                (self.state.stopping.next_check, self.earlier) = (0, Some(summary));
                self.start_stage(context);
            }
            _ => {
                self.state.stopping.next_check =
                    Stopping::check_after(self.round(), measured, excess)
            }
        }
        Ok(None)
    }

    /// The count of measured samples at which the tolerance is checked next.
    pub(super) fn next_check(&self) -> Option<u64> {
        let (tolerance, schedule) = (self.settings.tolerance?, &self.state.schedule);
        if schedule.survey.is_some() {
            // Its strata cover the line only at the end of a pass, so it is checked as they double.
            let measurement = schedule.measurement()?;
            let points =
                measurement.first_point + measurement.planned_points.max(measurement.first_point);
            return Some(measurement.replicates as u64 * points);
        }
        // A measurement smaller than its set-up could miss what the set-up saw.
        let least = tolerance
            .min_evaluations
            .saturating_sub(schedule.stage_start)
            .max(schedule.stage_start);
        // Smoothing and mixing leave only a part of the points in the middle of the domain.
        let thinning = self.pipeline.stage.thinning(self.problem.axes.len());
        let least = least.max(if thinning > 1.0 {
            (tolerance.min_evaluations as f64 * thinning) as u64
        } else {
            0
        });
        Some(Stopping::first_check(self.round(), least).max(self.state.stopping.next_check))
    }

    /// The samples that give each part of each replicate one turn.
    fn round(&self) -> Option<u64> {
        let replicates = self.state.schedule.measurement()?.replicates;
        let turns = self.pipeline.stage.layout.cycle.len().max(1);
        (replicates > 0).then_some((replicates * turns * LANES) as u64)
    }

    /// Every run ends here. It has converged if the stopping rule `is_satisfied`, and each interval
    /// that it reports meets the tolerance.
    fn finished(&self, summary: Summary, is_satisfied: bool) -> Summary {
        let mut estimates = summary.readings.iter().map(|reading| &reading.estimate);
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

    fn advance_to(&mut self, goal: u64, context: &mut Context) -> Result<ControlFlow<()>, Error> {
        // Too few samples for groups get their covariance from their scores, so those are kept.
        let needs_scores = self.problem.is_grouped() && goal < LEAST_TO_GROUP;
        let is_one_shot = context.is_one_shot && !needs_scores;
        self.paced(goal, context, |Self { state, pipeline, .. }, end, executor| {
            match (pipeline.stage.is_measurement, is_one_shot) {
                (false, _) => state.accumulation.score_until(end, pipeline, executor),
                (true, true) => state.accumulation.tally_blocks(end, pipeline, executor),
                (true, false) => state.accumulation.tally_until(end, pipeline, executor),
            }
        })
    }

    /// Has `advance` bring the accumulation to `goal`, in steps between which the observer is called.
    pub(super) fn paced(
        &mut self,
        goal: u64,
        context: &mut Context,
        advance: impl Fn(&mut Self, u64, Executor) -> Result<(), Error>,
    ) -> Result<ControlFlow<()>, Error> {
        while self.state.accumulation.position() < goal {
            let (position, threads) =
                (self.state.accumulation.position(), context.executor.threads());
            let least = self.pipeline.least_batch(context.observer.is_some());
            let (count, threads) = context.pace.as_ref().map_or((goal - position, 1), |pace| {
                pace.next_step(goal - position, least, threads)
            });
            let executor = if threads > 1 { context.executor } else { context.executor.alone() };
            let (mut end, block_len) = (position + count, self.pipeline.stage.block_len());
            if end < goal && count > LONG_STEP * block_len {
                end -= end % block_len;
            }
            advance(self, end, executor)?;
            let Some(pace) = &mut context.pace else { continue };
            pace.record(end - position, threads);
            if let Some(observer) = &mut context.observer {
                if observer(self).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
                pace.resume();
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl<'w, 'k> Context<'w, 'k, '_> {
    fn one_shot(kernel: &'w Evaluator<'k>, caller: Option<CallerWords<'w>>) -> Self {
        let executor = Executor { worker: Worker { kernel, caller }, shared: None };
        Self { executor, observer: None, pace: None, is_one_shot: true }
    }
}

fn horizon(settings: &Settings) -> u64 {
    let first = |least: u64| least.saturating_mul(FIRST_HORIZON.0).max(FIRST_HORIZON.1);
    settings.tolerance.map_or(settings.budget, |tolerance| first(tolerance.min_evaluations))
}
