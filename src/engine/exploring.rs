//! The engine's part in a hunt for peaks, a rotation or jumps: evaluating what it asks for, and going on
//! from what it finds.
//!
//! The values so far are the accumulation's pending ones, so checkpoints keep them.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::accumulation::part;
use super::driver::Context;
use super::pipeline::point_set;
use super::schedule::FARTHEST_HORIZON;
use super::stages::MOST_SCORES;
use super::{Driver, Executor, Phase, Schedule};
use crate::adapt::peaks::{Aim, Findings, Searched, hunt};
use crate::adapt::{Halt, Terrain, edges, rotation};
use crate::batch::{Points, Values};
use crate::points::derive_key;
use crate::problem::Problem;
use crate::stage::MOST_SMOOTHED_AXES;
use crate::transform::{Frame, Sampler};
use crate::{Error, Method};

/// Gradients take at most one part in this many.
const ROTATION_PARTS: u64 = 8;
/// Enough to even out points of unequal cost.
const TASKS_PER_THREAD: u64 = 8;
/// A unit of 2^±(2³⁰) must hold the integrand.
const LARGEST_LN: f64 = 1e8;

/// Evaluates these places of `points` on every thread, into rows that grow.
pub(super) fn evaluate_more(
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

impl Schedule {
    pub(super) fn is_exploring(&self) -> bool {
        matches!(
            self.phase,
            Phase::Glance | Phase::Tails | Phase::Hunt | Phase::Rotate | Phase::Edges
        )
    }

    /// The evaluations that the current hunt may make.
    fn allowance(&self) -> u64 {
        let left = (self.horizon.min(FARTHEST_HORIZON) / 2).saturating_sub(self.spent - self.begun);
        let most = if self.phase == Phase::Rotate { self.horizon / ROTATION_PARTS } else { left };
        left.min(most).min(MOST_SCORES / self.outputs as u64)
    }

    /// Learns from a hunt that met these `values` of the first output, and moves on.
    fn learn_from_exploring(
        &mut self,
        problem: &Problem,
        budget: u64,
        values: &[f64],
        findings: Option<Findings>,
        rotation: Option<Frame>,
    ) -> Result<(), Error> {
        self.spent += values.len() as u64;
        self.stage_start = self.spent;
        self.explored.push(self.phase.clone());
        if matches!(self.phase, Phase::Rotate | Phase::Edges) {
            self.rotation = rotation.map(Arc::new).or(self.rotation.take());
            self.evidence.outer_places = Vec::new();
            self.phase = self.after_pilot(problem, budget);
            return Ok(());
        }
        if problem.is_ln {
            let highest =
                || values.iter().copied().filter(|value| value.is_finite()).reduce(f64::max);
            let size = findings.as_ref().map(|own| own.ln_typical).or_else(highest).unwrap_or(0.0);
            // A search that has not ended may yet be far below the peak.
            let is_peak = findings.as_ref().is_some_and(|own| !own.is_unfinished);
            if size > LARGEST_LN || size < -LARGEST_LN && is_peak {
                let rule = "its peak must be within ±10⁸: subtract a constant";
                return Err(Error::invalid("ln_f(x)", size, rule));
            }
            self.exponent = (size.max(-LARGEST_LN) / std::f64::consts::LN_2) as i32;
        }
        self.findings = findings.map(Box::new);
        self.phase = if self.training.searched.is_empty() {
            self.after_probe(problem, budget)
        } else if self.training.channels.is_empty() && self.candidates(problem)[0] == Method::Vegas
        {
            self.start_training(problem, budget)
        } else if self.findings.is_none() {
            self.after_review(problem, budget)
        } else {
            self.training.searched = Vec::new();
            self.after_pilot(problem, budget)
        };
        Ok(())
    }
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
        let (mut findings, mut frame, mut evidence) = (None, None, schedule.evidence.clone());
        let hunt_for = |terrain: &mut Terrain, aim| {
            let points = point_set(problem, &schedule.search(problem), None).0;
            let scores = &schedule.training.searched;
            let searched = (!scores.is_empty()).then_some(Searched { points: &*points, scores });
            hunt(terrain, schedule.horizon, searched, &schedule.hints, aim)
        };
        let outcome = match schedule.phase {
            Phase::Rotate => rotation(terrain).map(|found| frame = found),
            Phase::Edges => edges::jumps(terrain, &evidence.outer_places, schedule.horizon)
                .map(|found| evidence.jumps = found),
            Phase::Glance => hunt_for(terrain, Aim::Glance).map(|found| findings = found),
            Phase::Tails => hunt_for(terrain, Aim::Tails).map(|found| findings = found),
            _ => hunt_for(terrain, Aim::Peaks).map(|found| findings = found),
        };
        match outcome {
            Ok(()) | Err(Halt::Spent) => {}
            Err(Halt::Paused) => return Ok(ControlFlow::Break(())),
            Err(Halt::Failed(error)) => return Err(error),
        }
        let mixture = findings.as_ref().map(|findings| findings.mixture.clone());
        let sampler = mixture.map(|own| Sampler::new(&problem.axes, own.clone(), own.turns()));

        if schedule.phase == Phase::Tails
            && findings.is_none()
            && problem.axes.len() <= MOST_SMOOTHED_AXES
        {
            evidence.outer_places = edges::outer_visits(terrain, schedule.horizon);
        }
        evidence.see_visits(terrain, sampler.as_ref(), schedule.horizon);
        self.state.schedule.evidence = evidence;
        let budget = self.budget();
        let values = &self.state.accumulation.pending[0];
        self.state.schedule.learn_from_exploring(problem, budget, values, findings, frame)?;
        self.start_stage(context);
        Ok(ControlFlow::Continue(()))
    }
}
