//! How a set-up gets the integrand's values.
//!
//! A set-up is ordinary code that asks for values as it goes, and depends on nothing else but its key.
//! So a checkpoint keeps only those values. A resumed set-up runs again from its last commit, and is
//! answered from them until it has caught up.

use std::ops::Range;

use super::accumulation::part;
use super::driver::Context;
use super::progress::SHOWN_FROM;
use super::{Accumulation, Driver, Executor};
use crate::batch::{Points, Values};
use crate::report::Summary;
use crate::{Error, auto};

/// Enough to even out points of unequal cost.
const TASKS_PER_THREAD: u64 = 8;

/// Why a set-up cannot go on.
pub(crate) enum Interrupt {
    Failed(Error),
    /// The caller's callback has stopped the run.
    Paused,
}

impl From<Error> for Interrupt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(crate) trait Oracle {
    fn evaluate(&mut self, points: Points, values: &mut Values) -> Result<(), Interrupt>;

    /// How many the run has made.
    fn evaluations(&self) -> u64;

    /// Whether several threads share each request, so that requests should be large.
    fn is_parallel(&self) -> bool {
        false
    }

    /// Offers an interim estimate from so many samples. It is computed only if a callback may ask for it.
    fn show(&mut self, _samples: u64, _estimate: &dyn Fn() -> Option<Summary>) {}
}

/// An oracle whose checkpoints also hold the set-up's own state.
pub(crate) trait Resumable: Oracle {
    fn state(&mut self) -> &mut auto::State;

    /// Drops the values so far. The state must have learned from them before the next request.
    fn commit(&mut self);
}

/// The driver as an oracle. The values since the last commit are its accumulation's pending rows.
pub(super) struct Replay<'a, 'p, 'w, 'k, 'o> {
    pub driver: &'a mut Driver<'p>,
    pub context: &'a mut Context<'w, 'k, 'o>,
    /// How many of them the set-up has had.
    pub given: u64,
    /// How many it had before its last request.
    pub before_last: u64,
}

impl Oracle for Replay<'_, '_, '_, '_, '_> {
    fn evaluate(&mut self, points: Points, values: &mut Values) -> Result<(), Interrupt> {
        let (first, Self { driver, context, .. }) = (self.given, &mut *self);
        let end = first + points.len as u64;
        // A run that does not go in steps cannot be paused, and need keep nothing.
        if context.pace.is_none() && driver.state.accumulation.pending.is_empty() {
            context.executor.worker.kernel.evaluate(points, values)?;
        } else {
            let (outputs, kept) = (driver.outputs(), driver.state.accumulation.position());
            if let Some(pace) = context.pace.as_mut().filter(|_| first > 0 && end > kept) {
                pace.end_replay();
            }
            driver.state.accumulation.pending.resize(outputs, Vec::new());
            driver.paced(end, context, |driver, end, executor| {
                let accumulation = &mut driver.state.accumulation;
                let places = accumulation.position() - first..end - first;
                evaluate_more(executor, points, places, &mut accumulation.pending)
            })?;
            for (output, row) in driver.state.accumulation.pending.iter().enumerate() {
                values.row(output).copy_from_slice(&row[first as usize..end as usize]);
            }
        }
        (self.before_last, self.given) = (first, end);
        Ok(())
    }

    fn evaluations(&self) -> u64 {
        self.driver.state.spent + self.given
    }

    fn is_parallel(&self) -> bool {
        self.context.executor.threads() > 1
    }

    fn show(&mut self, samples: u64, estimate: &dyn Fn() -> Option<Summary>) {
        let is_best = self.driver.sealed.is_empty() && samples > self.evaluations() / SHOWN_FROM;
        if is_best && self.context.observer.is_some() {
            self.driver.interim = estimate().or(self.driver.interim.take());
        }
    }
}

impl Resumable for Replay<'_, '_, '_, '_, '_> {
    fn state(&mut self) -> &mut auto::State {
        &mut self.driver.state.set_up
    }

    fn commit(&mut self) {
        self.driver.state.spent += std::mem::take(&mut self.given);
        self.before_last = 0;
        self.driver.state.accumulation = Accumulation::starting_at(0);
    }
}

/// Evaluates these places of `points` on every thread, into rows that grow.
fn evaluate_more(
    executor: Executor,
    points: Points,
    places: Range<u64>,
    rows: &mut [Vec<f64>],
) -> Result<(), Error> {
    let each = if executor.worker.kernel.problem.batched.is_some() { 1 } else { TASKS_PER_THREAD };
    let (tasks, outputs) = (executor.tasks(places.end - places.start, 1, each), rows.len());
    let parts = executor.map(tasks, |worker, task| {
        let Range { start, end } = part(&places, tasks, task);
        let len = (end - start) as usize;
        let mut all = vec![0.0; outputs * len];
        let points = points.part(start as usize..end as usize);
        worker.kernel.evaluate(points, &mut Values::new(len, &mut all, len))?;
        Ok(all)
    })?;
    for all in parts {
        rows.iter_mut()
            .zip(all.chunks(all.len() / outputs))
            .for_each(|(row, more)| row.extend(more));
    }
    Ok(())
}
