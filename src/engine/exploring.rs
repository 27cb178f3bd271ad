//! The driver's part in a hunt for peaks or for a rotation: evaluating what it asks for.
//!
//! The values so far are the accumulation's pending ones, so checkpoints keep them.

use std::ops::{ControlFlow, Range};

use super::accumulation::part;
use super::driver::Context;
use super::pipeline::point_set;
use super::{Driver, Executor, Phase};
use crate::adapt::peaks::{Searched, hunt};
use crate::adapt::{Halt, Terrain, rotation};
use crate::batch::{Points, Values};
use crate::points::derive_key;
use crate::{Error, Method};

/// Evaluates these places of `points` on every thread, into rows that grow.
pub(super) fn evaluate_more(
    executor: Executor,
    points: Points,
    places: Range<u64>,
    rows: &mut [Vec<f64>],
) -> Result<(), Error> {
    let (tasks, outputs) =
        ((places.end - places.start).min(8 * executor.threads() - 7), rows.len());
    let parts = executor.map(tasks, |worker, task| {
        let Range { start, end } = part(&places, tasks, task);
        let len = (end - start) as usize;
        let mut all = vec![0.0; outputs * len];
        let points = Points { len, rows: &points.rows[start as usize..], ..points };
        worker.kernel.evaluate(points, &mut Values { len, rows: &mut all, stride: len })?;
        Ok(all)
    })?;
    for all in parts {
        rows.iter_mut()
            .zip(all.chunks(all.len() / outputs))
            .for_each(|(row, more)| row.extend(more));
    }
    Ok(())
}

impl Driver<'_> {
    /// Runs the current hunt to its end, and starts the next stage.
    pub(super) fn explore(&mut self, context: &mut Context) -> Result<ControlFlow<()>, Error> {
        let (problem, schedule) = (self.problem, self.state.schedule.clone());
        let (key, mut done) = (derive_key(schedule.key, schedule.stage_start), 0);
        self.state.accumulation.pending.resize(schedule.outputs, Vec::new());
        let mut evaluate = |points: Points| {
            let first = done;
            done += points.len as u64;
            let flow = self.paced(done, context, |driver, end, executor| {
                let accumulation = &mut driver.state.accumulation;
                let places = accumulation.position() - first..end - first;
                evaluate_more(executor, points, places, &mut accumulation.pending)
            });
            if flow.map_err(Halt::Failed)?.is_break() {
                return Err(Halt::Paused);
            }
            let rows = self.state.accumulation.pending.iter();
            Ok(rows.map(|row| row[first as usize..done as usize].to_vec()).collect())
        };
        let (constants, allowance) =
            (schedule.control_variates(Method::Peaks), schedule.allowance());
        let terrain = &mut Terrain::new(
            &problem.axes,
            problem.is_ln,
            constants,
            key,
            allowance,
            &mut evaluate,
        );
        let (mut findings, mut frame) = (None, None);
        let outcome = if schedule.phase != Phase::Rotate {
            let (points, scores) = (
                point_set(problem, &schedule.search(problem), None).0,
                &schedule.training.searched,
            );
            let searched = (!scores.is_empty()).then_some(Searched { points: &*points, scores });
            hunt(terrain, schedule.horizon, searched, schedule.phase == Phase::Glance)
                .map(|found| findings = found)
        } else {
            rotation(terrain).map(|found| frame = found)
        };
        match outcome {
            Ok(()) | Err(Halt::Spent) => {}
            Err(Halt::Paused) => return Ok(ControlFlow::Break(())),
            Err(Halt::Failed(error)) => return Err(error),
        }
        let budget = self.budget();
        let values = &self.state.accumulation.pending[0];
        self.state.schedule.learn_from_exploring(problem, budget, values, findings, frame)?;
        self.start_stage(context);
        Ok(ControlFlow::Continue(()))
    }
}
