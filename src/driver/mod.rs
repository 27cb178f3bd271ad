//! The one loop behind every run: serial or parallel, with or without a tolerance, fresh or resumed.

mod crew;
mod ledger;
mod pace;
mod set_up;
mod tolerance;

use std::ops::{ControlFlow, Range};

pub(crate) use crew::{Crew, SharedScore};
pub(crate) use ledger::Ledger;
use pace::Pace;
pub(crate) use tolerance::Tolerance;

use crate::plan::{Plan, Stage};
use crate::points::FillWords;
use crate::problem::Problem;
use crate::report::Summary;
use crate::sampler::Sampler;
use crate::tally::Tally;
use crate::{Error, Status};

/// Centuries of work. Larger budgets are cut to it, so that sample indices cannot overflow.
const LARGEST_BUDGET: u64 = 1 << 62;

/// What a run was asked to do.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Settings {
    pub seed: u64,
    pub budget: u64,
    pub tolerance: Option<Tolerance>,
    /// The index of this part of the run, and the number of parts.
    pub shard: (u64, u64),
}

impl Settings {
    /// `name` is what the caller calls the budget.
    pub(crate) fn new(name: &str, budget: u64, seed: u64) -> Result<Self, Error> {
        if budget == 0 {
            return Err(Error::invalid(name, budget, "there must be at least one sample"));
        }
        Ok(Self { seed, budget: budget.min(LARGEST_BUDGET), tolerance: None, shard: (0, 1) })
    }
}

/// How far a run has got.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct State {
    pub plan: Plan,
    pub ledger: Ledger,
    /// The sample count at which the tolerance is checked next.
    pub next_check: u64,
}

pub(crate) type Observer<'a> = &'a mut dyn FnMut(&Driver) -> ControlFlow<()>;

/// What one call of [`Driver::run`] works with.
struct Shift<'a, 'o> {
    crew: Crew<'a>,
    observer: Option<Observer<'o>>,
    /// Only threads and observers need a clock.
    pace: Option<Pace>,
}

pub(crate) struct Driver<'p> {
    pub problem: &'p Problem,
    pub settings: Settings,
    pub state: State,
    pub sampler: Sampler<'p>,
    pub stage: Stage,
    /// Whether it runs alone to the end and is then dropped, so that no scores need be kept.
    pub is_one_shot: bool,
    /// The best estimate from an earlier stage, to show until this one has caught up.
    earlier: Option<Summary>,
}

impl<'p> Driver<'p> {
    pub(crate) fn new(
        problem: &'p Problem,
        outputs: usize,
        settings: Settings,
        caller: Option<FillWords>,
    ) -> Self {
        let plan = Plan::new(settings.budget, settings.tolerance.is_some());
        Self::at_stage(problem, outputs, settings, plan, caller)
    }

    /// A driver at the start of the plan's current stage.
    pub(crate) fn at_stage(
        problem: &'p Problem,
        outputs: usize,
        settings: Settings,
        plan: Plan,
        caller: Option<FillWords>,
    ) -> Self {
        let stage = plan.stage(problem);
        let sampler = plan.sampler(problem, outputs, settings.budget, settings.seed, caller);
        // A measurement smaller than its set-up could miss what the set-up saw.
        let next_check = tolerance::next_check(&sampler.design, plan.spent, f64::INFINITY);
        let state = State { plan, ledger: Ledger::starting_at(0), next_check };
        let mut driver =
            Self { problem, settings, state, sampler, stage, is_one_shot: false, earlier: None };
        driver.state.ledger = Ledger::starting_at(driver.samples().start);
        driver
    }

    fn restart(&mut self, plan: Plan, shift: &Shift) {
        let (earlier, caller) = (self.earlier.take(), shift.crew.worker.caller);
        let next =
            Self::at_stage(self.problem, self.sampler.outputs(), self.settings, plan, caller);
        *self = Self { earlier, is_one_shot: self.is_one_shot, ..next };
    }

    /// The samples of this stage that fall to this shard. Every shard repeats the set-up.
    pub(crate) fn samples(&self) -> Range<u64> {
        let (design, (index, count)) = (&self.sampler.design, self.settings.shard);
        if self.stage != Stage::Measure || count == 1 {
            return 0..design.len;
        }
        let blocks = ledger::part(&(0..design.len.div_ceil(design.block_len())), count, index);
        blocks.start * design.block_len()..design.len.min(blocks.end * design.block_len())
    }

    pub(crate) fn position(&self) -> u64 {
        self.state.ledger.position(self.sampler.outputs())
    }

    pub(crate) fn evaluations(&self) -> u64 {
        self.state.plan.spent + (self.position() - self.state.ledger.forest.start)
    }

    /// Whether this stage learns from each score, and not from their tally.
    pub(crate) fn keeps_scores(&self) -> bool {
        matches!(self.stage, Stage::Probe | Stage::Train)
    }

    /// Runs to the end, or until the observer breaks.
    pub(crate) fn run(&mut self, crew: Crew, observer: Option<Observer>) -> Result<Summary, Error> {
        let pace = (observer.is_some() || crew.threads() > 1).then(Pace::start);
        let mut shift = Shift { crew, observer, pace };
        if self.problem.volume.is_zero() {
            return Ok(self.finished(Summary::without_samples(self.sampler.outputs(), 0.0)));
        }
        self.measure(&mut shift)
    }

    fn measure(&mut self, shift: &mut Shift) -> Result<Summary, Error> {
        loop {
            if self.set_up(shift)?.is_break() {
                return self.running_summary();
            }
            let end = self.samples().end;
            let goal = self.settings.tolerance.map_or(end, |_| end.min(self.state.next_check));
            if self.advance_to(goal, shift)?.is_break() && self.position() < end {
                return self.running_summary();
            }
            let (summary, position) = (self.summary()?, self.position());
            let Some(tolerance) = self.settings.tolerance.filter(|_| position < end) else {
                return Ok(self.finished(summary));
            };
            // Stopping favours runs that underrate their variance, which a margin makes up for.
            let excess = 1.03 * tolerance.excess(&summary);
            if summary.is_settled && excess <= 1.0 {
                return Ok(self.finished(summary));
            }
            match self.state.plan.outgrown(self.problem, self.settings.budget, position) {
                Some(plan) if excess > 4.0 => {
                    self.earlier = Some(summary);
                    self.restart(plan, shift);
                }
                _ => {
                    let excess = if excess > 1.0 { excess } else { f64::INFINITY };
                    self.state.next_check =
                        tolerance::next_check(&self.sampler.design, position, excess);
                }
            }
        }
    }

    fn finished(&self, summary: Summary) -> Summary {
        let status = match self.settings.tolerance {
            _ if self.settings.shard.1 > 1 => Status::Unfinished,
            None => Status::Complete,
            Some(tolerance) if tolerance.excess(&summary) <= 1.0 => Status::Converged,
            Some(_) => Status::NotConverged,
        };
        summary.ended(self.evaluations(), status)
    }

    fn advance_to(&mut self, goal: u64, shift: &mut Shift) -> Result<ControlFlow<()>, Error> {
        while self.position() < goal {
            let (position, threads) = (self.position(), shift.crew.threads());
            let (count, threads) = shift
                .pace
                .as_ref()
                .map_or((goal - position, 1), |pace| pace.next_step(goal - position, threads));
            let crew = if threads > 1 { shift.crew } else { shift.crew.alone() };
            let (mut end, block_len) = (position + count, self.sampler.design.block_len());
            if end < goal && count > 16 * block_len {
                end -= end % block_len;
            }
            if self.keeps_scores() {
                self.state.ledger.score_until(end, &self.sampler, crew)?;
            } else if self.is_one_shot {
                self.state.ledger.tally_blocks(end, &self.sampler, crew)?;
            } else {
                self.state.ledger.tally_until(end, &self.sampler, crew)?;
            }
            let Some(pace) = &mut shift.pace else {
                continue;
            };
            pace.record(end - position, threads);
            if let Some(observer) = &mut shift.observer {
                if observer(self).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
                pace.resume();
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn summarise(&self, tally: &Tally) -> Result<Summary, Error> {
        Summary::new(self.problem, self.sampler.design.method, &self.sampler.centres, tally)
    }

    /// The estimate from this stage's samples.
    fn summary(&self) -> Result<Summary, Error> {
        let ledger = &self.state.ledger;
        let Some(total) = ledger.total(&self.sampler)? else {
            return Ok(Summary::without_samples(self.sampler.outputs(), f64::INFINITY));
        };
        let summary = self.summarise(&total)?;
        // Between powers of two, a net can be far less accurate than it was at the last one.
        if let Some(tree) = ledger.forest.trees.first()
            && self.sampler.design.replicates > 1
            && tree.count < total.count
            && let whole = self.summarise(tree)?
            && whole.error_relative_to(&summary) < 1.0
        {
            return Ok(whole);
        }
        Ok(summary)
    }

    /// The best estimate so far.
    pub(crate) fn running_summary(&self) -> Result<Summary, Error> {
        let (current, samples) =
            (self.summary()?, self.position() - self.state.ledger.forest.start);
        let is_young = samples < self.state.plan.spent / 16;
        let summary = self.earlier.clone().filter(|_| is_young || samples == 0).unwrap_or(current);
        Ok(summary.ended(self.evaluations(), Status::Unfinished))
    }
}
