//! One stage's samples, from points through the transform and the integrand to a tally.

use std::convert::Infallible;
use std::ops::Range;

use super::{Design, Stage, Transform, Worker};
use crate::Error;
use crate::accumulate::{Hits, Pairwise, Sums, Tally};
use crate::batch::{Batch, CallerWords, Points, Shape, Values, row_stride};
use crate::histogram::{self, Edges};
use crate::points::{Independent, PointSet, Qmc, Randomness};
use crate::problem::Problem;
use crate::simd::*;

pub(crate) struct Pipeline<'p> {
    pub problem: &'p Problem,
    pub stage: Stage<'p>,
    pub points: Box<dyn PointSet + 'p>,
    pub shape: Shape,
}

impl<'p> Pipeline<'p> {
    pub(crate) fn new(problem: &'p Problem, stage: Stage<'p>, caller: Option<CallerWords>) -> Self {
        let Stage { plan, key, layout, .. } = &stage;
        let &Design { sequence, axes, warped_axes, is_stratified, .. } = &plan.points;
        let points: Box<dyn PointSet> = match sequence {
            Some(sequence) => {
                let randomness = Randomness { key: *key, caller };
                let (len, warp) = (stage.len, stage.largest_warp);
                let mut points = Qmc::new(sequence, axes, layout.clone(), len, warp, randomness);
                points.warp_only(warped_axes);
                Box::new(points)
            }
            None if is_stratified => Box::new(Independent::new(layout.pass_key(*key), axes, &[])),
            None if plan.transform.is_some() => Box::new(Independent::new(*key, axes, &[])),
            None => Box::new(Independent::new(*key, axes, &problem.spreads)),
        };
        let mut shape = problem.batch_shape();
        shape.rows = axes.max(1);
        shape.rows += usize::from(problem.darts.is_some_and(|darts| darts.heights.is_some()));
        shape.is_weighted = sequence.is_some() || is_stratified || !problem.is_finite_box();
        plan.transform.iter().for_each(|transform| transform.reserve(&mut shape));
        Self { problem, stage, points, shape }
    }

    /// How many blocks are best scored at once.
    pub(super) fn blocks_at_once(&self) -> u64 {
        let fitting = |_| (self.shape.capacity as u64 / self.stage.block_len()).max(1);
        self.problem.batched.map_or(1, fitting)
    }

    fn transform(&self) -> Option<&dyn Transform> {
        self.stage.plan.transform.as_deref()
    }

    /// A histogram's edges, if this stage fills its bins.
    fn edges(&self) -> Option<&Edges> {
        self.problem.edges.as_deref().filter(|_| self.stage.is_measurement)
    }

    /// Shows `take` the scores of `samples`, a row for each output and then any that a histogram adds, and
    /// the indices of those on the domain's outermost floats.
    pub(crate) fn score_by<T, E: From<Error>>(
        &self,
        evaluate: &mut dyn FnMut(Points, &mut Values) -> Result<(), E>,
        caller: Option<CallerWords>,
        samples: Range<u64>,
        take: impl FnOnce(&[&[f64]], &[u64]) -> Result<T, E>,
    ) -> Result<T, E> {
        let (first, len) = (samples.start, (samples.end - samples.start) as usize);
        let (stride, mut outermost) = (row_stride(len), Vec::new());
        let is_observed = self.edges().is_some();
        let row_count = self.stage.outputs() + if is_observed { histogram::ROWS } else { 0 };
        let mut memory = Aligned::new(stride * row_count);
        let mut all = Values { len, rows: &mut memory, stride, is_observed };
        self.shape.for_each(samples, &mut outermost, caller, |batch| {
            self.place(batch);
            let points = batch.points(self.problem.axes.len());
            let skipped = (points.first - first) as usize;
            let values = &mut all.part(skipped..skipped + points.len);
            evaluate(points, values)?;
            self.weigh(batch, values).map_err(E::from)
        })?;
        match row_count {
            1 => take(&[&memory[..len]], &outermost),
            _ => take(&Vec::from_iter(memory.chunks(stride).map(|row| &row[..len])), &outermost),
        }
    }

    /// The same on one of the measurement's threads.
    pub(super) fn score<T>(
        &self,
        worker: Worker,
        samples: Range<u64>,
        take: impl FnOnce(&[&[f64]], &[u64]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let evaluate =
            &mut |points: Points, values: &mut Values| worker.kernel.evaluate(points, values);
        self.score_by(evaluate, worker.caller, samples, take)
    }

    /// Where in the domain a sample fell.
    pub(crate) fn point(&self, sample: u64) -> Vec<f64> {
        let mut x = Vec::new();
        let Ok(()) = self.shape.for_each(sample..sample + 1, &mut Vec::new(), None, |batch| {
            self.place(batch);
            x = batch.points(self.problem.axes.len()).point(0);
            Ok::<(), Infallible>(())
        });
        x
    }

    fn place(&self, batch: &mut Batch) {
        self.points.fill(batch);
        self.transform().into_iter().for_each(|transform| transform.apply(&self.stage, batch));
    }

    /// Turns values into scores: (value − control variate) × weight.
    fn weigh(&self, batch: &mut Batch, values: &mut Values) -> Result<(), Error> {
        let plan = &self.stage.plan;
        self.problem.scale.leave_logarithms(batch, values, plan.ln_unit());
        self.check(batch, values)?;
        if values.is_observed {
            histogram::weigh(batch, self.problem.axes.len(), self.transform(), values)?;
        }
        let Some(weights) = batch.weights.get(batch.used.clone()) else { return Ok(()) };
        for (output, &constant) in plan.control_variate.constants.iter().enumerate() {
            vectorised!(_ => for (value, weight) in values.row(output).iter_mut().zip(weights) {
                *value = (*value - constant) * weight;
            });
        }
        self.transform().into_iter().for_each(|transform| transform.finish(batch, values, false));
        Ok(())
    }

    /// The error for the earliest value that is NaN or infinite, and that the transform cannot ignore.
    fn check(&self, batch: &Batch, values: &mut Values) -> Result<(), Error> {
        let (points, mut failures) = (batch.points(self.problem.axes.len()), Vec::new());
        for output in 0..self.stage.outputs() {
            let row = values.row(output);
            if are_finite(row) {
                continue;
            }
            for (sample, value) in
                row.iter_mut().enumerate().filter(|(_, value)| !value.is_finite())
            {
                let stand_in = self.transform().and_then(|own| own.stand_in(batch, sample, output));
                let Some(stand_in) = stand_in else {
                    failures.push((sample, *value));
                    break;
                };
                *value = stand_in;
            }
        }
        let Some((sample, value)) = failures.into_iter().min_by_key(|&(sample, _)| sample) else {
            return Ok(());
        };
        Err(match points.dimension {
            0 => Error::NotFiniteSample { index: points.first + sample as u64, value },
            _ => Error::NotFinite { x: points.point(sample), value },
        })
    }

    /// The tally of some scores from sample `first`.
    fn tally(&self, first: u64, rows: &[&[f64]], outermost: &[u64]) -> Result<Tally, Error> {
        if let Some(darts) = self.problem.darts {
            return Ok(Tally::Hits(Hits::of(rows[0], darts.signs)));
        }
        let (stage, (scores, rest)) = (&self.stage, rows.split_at(self.stage.outputs()));
        let bins = self.edges().map(|edges| histogram::tally(edges, stage, first, rest));
        let (expected, may_pair) =
            (&stage.plan.control_variate.expected, !self.problem.is_grouped());
        let sums = Sums::of(scores, stage.replicates(), first, outermost, expected, may_pair)?;
        Ok(Tally::Sums(Sums { bins, ..sums }))
    }

    /// As [`tally`](Self::tally), for some `places` of rows that start at sample `first`.
    pub(crate) fn tally_part(
        &self,
        first: u64,
        rows: &[impl AsRef<[f64]>],
        outermost: &[u64],
        places: Range<usize>,
    ) -> Result<Tally, Error> {
        let rows = Vec::from_iter(rows.iter().map(|row| &row.as_ref()[places.clone()]));
        let samples = first + places.start as u64..first + places.end as u64;
        let outermost = outermost.iter().copied().filter(|sample| samples.contains(sample));
        self.tally(samples.start, &rows, &Vec::from_iter(outermost))
    }

    /// Adds the tallies of up to [`blocks_at_once`](Self::blocks_at_once) blocks. The last may be cut
    /// short.
    pub(super) fn push_blocks(
        &self,
        worker: Worker,
        samples: Range<u64>,
        reduction: &mut Pairwise,
    ) -> Result<(), Error> {
        let (first, block_len) = (samples.start, self.stage.block_len() as usize);
        if samples.end - first <= block_len as u64 {
            reduction.push(self.block(worker, samples)?);
            return Ok(());
        }
        self.score(worker, samples, |rows, outermost| {
            for start in (0..rows[0].len()).step_by(block_len) {
                let places = start..rows[0].len().min(start + block_len);
                reduction.push(self.tally_part(first, rows, outermost, places)?);
            }
            Ok(())
        })
    }

    /// The tally of one block, or of its first samples.
    fn block(&self, worker: Worker, samples: Range<u64>) -> Result<Tally, Error> {
        let (first, problem) = (samples.start, self.problem);
        if self.transform().is_none() && worker.caller.is_none() {
            let points = Independent::new(self.stage.key, problem.axes.len(), &problem.spreads);
            if let Some(tally) = worker.kernel.fused(&points, samples.clone()) {
                return Ok(tally);
            }
        }
        self.score(worker, samples, |rows, outermost| self.tally(first, rows, outermost))
    }
}
