//! The driver's part in an adaptive run on a line: evaluating what the survey asks for, and going
//! back to it when the measurement shows that it was not done.

use std::ops::ControlFlow;

use super::driver::Context;
use super::exploring::evaluate_more;
use super::measurement::{Measurement, floor_power_of_two};
use super::{Accumulation, Driver, Phase, Stopping};
use crate::accumulate::Tally;
use crate::adapt::cells::{Goal, Witness};
use crate::batch::{Points, Shape, Values, WINDOW, row_stride};
use crate::simd::*;
use crate::transform::Piecewise;
use crate::{Error, Method};

/// A sweep goes this many points at a time, which stay in the fastest cache. Threads take more.
const SWEEP_STEP: (u64, u64) = (2_048, 1 << 16);
/// The values of one round take at most 32 MB.
const MOST_VALUES: u64 = 1 << 22;
/// A run with a tolerance first measures with four replicates of eight points, which confirm cells that
/// are already good enough. If sampling has real work to do, so few would let it stop by luck.
const FIRST_MEASUREMENT: (u64, u64) = (32, 128);
/// Going back to the survey needs room for a few cells and a new measurement.
const LEAST_TO_REOPEN: u64 = 256;
/// A survey starts again if its budget is this many times what it has spent, and was planned for.
const FAR_LARGER: u64 = 4;

/// Of exact cells, replicates show only rounding, and each costs a pass over every cell. This many do,
/// unless one would take more than one part in this many of the budget, which it might leave unspent.
const FEW_REPLICATES: (u64, u64) = (4, 16);

/// A measurement of up to `len` samples, out of a `budget`.
fn measurement(len: u64, budget: u64, is_exact: bool) -> Measurement {
    let usual = Measurement::replicated(len, len);
    if !is_exact {
        return usual;
    }
    let most = (len / FEW_REPLICATES.0).min(budget / FEW_REPLICATES.1);
    let planned_points = floor_power_of_two(most).max(usual.planned_points);
    let replicates = (len / planned_points) as usize;
    Measurement { replicates, planned_points, pass: 0..replicates, ..usual }
}

impl Driver<'_> {
    /// Runs the survey to its end, and starts the measurement.
    pub(super) fn survey(&mut self, context: &mut Context) -> Result<ControlFlow<()>, Error> {
        let (Some(line), outputs) = (self.problem.line, self.outputs()) else {
            return Ok(ControlFlow::Continue(()));
        };
        let step = if self.problem.batched.is_some() {
            Shape::large(1, outputs).capacity as u64
        } else if context.executor.threads() > 1 {
            SWEEP_STEP.1
        } else {
            SWEEP_STEP.0 / outputs.min(2) as u64
        };
        let goal = Goal {
            budget: self.budget() - self.state.schedule.begun,
            tolerance: self.settings.tolerance,
            sweep_step: step.min(MOST_VALUES / outputs as u64).max(1),
        };
        let mut memory = Aligned::new(0);
        while let Some(survey) = &mut self.state.schedule.survey
            && let len @ 1.. = survey.plan(&line, &goal)?
        {
            let stride = row_stride(len + LANES);
            memory.make_room((1 + outputs) * stride + WINDOW);
            let (xs, rows) = memory.split_at_mut(stride + WINDOW);
            let values = &mut Values::new(len, rows, stride);
            survey.points(xs);
            let points = Points { first: 0, len, dimension: 1, rows: xs, stride: 0 };
            if context.pace.is_none() && self.state.accumulation.pending.is_empty() {
                context.executor.worker.kernel.evaluate(points, values)?;
            } else if self.evaluate_in_steps(points, values, context)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            let schedule = &mut self.state.schedule;
            schedule.spent += len as u64;
            schedule.stage_start = schedule.spent;
            schedule.survey.iter_mut().try_for_each(|survey| survey.learn(&line, xs, values))?;
        }
        let (left, schedule) = (self.budget() - self.evaluations(), &mut self.state.schedule);
        let wanted = self.settings.tolerance.zip(schedule.survey.as_ref()).map_or(
            left,
            |(tolerance, survey)| {
                if survey.is_first_try() {
                    FIRST_MEASUREMENT.0
                } else {
                    survey.with_effort(FIRST_MEASUREMENT.1)
                }
                .max(2 * tolerance.min_evaluations.saturating_sub(schedule.spent))
                .max(if survey.fills_bins { tolerance.min_evaluations } else { 0 })
            },
        );
        let is_exact = schedule
            .survey
            .as_ref()
            .is_some_and(|survey| survey.is_exact(&line) && !survey.fills_bins);
        schedule.phase =
            Phase::Measure(Method::Adaptive, measurement(wanted.min(left), goal.budget, is_exact));
        self.start_stage(context);
        Ok(ControlFlow::Continue(()))
    }

    /// Evaluates a round at the pace that threads and observers need. The values so far are pending.
    fn evaluate_in_steps(
        &mut self,
        points: Points,
        values: &mut Values,
        context: &mut Context,
    ) -> Result<ControlFlow<()>, Error> {
        let (len, outputs) = (values.len as u64, self.outputs());
        self.state.accumulation.pending.resize(outputs, Vec::new());
        let flow = self.paced(len, context, |driver, end, executor| {
            let accumulation = &mut driver.state.accumulation;
            evaluate_more(executor, points, accumulation.position()..end, &mut accumulation.pending)
        })?;
        if flow.is_continue() {
            let done =
                std::mem::replace(&mut self.state.accumulation, Accumulation::starting_at(0));
            done.pending
                .iter()
                .enumerate()
                .for_each(|(output, row)| values.row(output).copy_from_slice(row));
        }
        Ok(flow)
    }

    /// Gives up a finished pass of the measurement for more of the survey, if that would pay: the
    /// budget has grown, or a tolerance was missed for a cause that cells can remove.
    pub(super) fn reopen_survey(&mut self, context: &mut Context) -> Result<bool, Error> {
        let (left, measured) = (self.budget() - self.evaluations(), self.measured());
        let (Some(survey), Some(control)) =
            (&self.state.schedule.survey, self.pipeline.stage.cells())
        else {
            return Ok(false);
        };
        if left < LEAST_TO_REOPEN.max(measured) || self.settings.shard.1 > 1 {
            return Ok(false);
        }
        let (witnesses, is_surprised) = self.outliers(control)?;
        // New cells must be able to afford all that the old ones did, and far more.
        let (line, spent) = (control.line, self.evaluations() - self.state.schedule.begun);
        let is_far_larger = left / (FAR_LARGER - 1) >= survey.planned.max(spent);
        let pays = is_far_larger
            || match self.settings.tolerance {
                None => !survey.is_rough(),
                Some(_) => {
                    survey.is_first_try()
                        || survey.could_refine(&line)
                        || is_surprised && !survey.is_rough()
                }
            };
        if pays {
            let searches = is_surprised || self.settings.tolerance.is_none();
            let (evaluations, schedule) = (self.evaluations(), &mut self.state.schedule);
            if let Some(survey) = &mut schedule.survey {
                survey.reopen(measured, witnesses, searches);
                if is_far_larger {
                    survey.restart(&line, left);
                }
            }
            (schedule.phase, schedule.spent, schedule.stage_start) =
                (Phase::Survey, evaluations, evaluations);
            (self.state.passes, self.state.stopping) = (None, Stopping::default());
            self.start_stage(context);
        }
        Ok(pays)
    }

    /// This pass's most extreme samples, and whether any score was
    /// larger than the cells led one to expect.
    fn outliers(&self, control: &Piecewise) -> Result<(Vec<Witness>, bool), Error> {
        let (mut witnesses, mut is_surprised) = (Vec::new(), false);
        let Some(Tally::Sums(sums)) = self.state.accumulation.total(&self.pipeline)? else {
            return Ok((witnesses, false));
        };
        for (output, moments) in sums.outputs.iter().enumerate() {
            is_surprised |= moments.largest() > control.expected[output];
            for (tail, score) in moments.tails.iter().zip([moments.min, moments.max]) {
                let x = tail.scores.first().map(|_| self.pipeline.place_of(tail.farthest));
                witnesses.extend(x.map(|x| Witness {
                    x,
                    output,
                    value: control.value_of(x, output, score),
                }));
            }
        }
        Ok((witnesses, is_surprised))
    }
}
