//! One stage's samples, from points through transforms and the kernel to a tally.

use std::convert::Infallible;
use std::ops::Range;

use super::Worker;
use crate::accumulate::{Bins, Edges, Hits, Loose, Pairwise, Sums, Tally};
use crate::batch::{Batch, CallerWords, Shape, Values, row_stride};
use crate::points::{Independent, PointSet, Qmc, Randomness};
use crate::problem::Problem;
use crate::simd::*;
use crate::stage::{Learned, Stage};
use crate::transform::{Defended, Mixed, Residuals, Rotation, Sides, Transform};
use crate::{Error, Method};

/// A rotation leaves no jump along the later axes, where a warp would only add noise.
const WARPED_WHEN_ROTATED: usize = 2;

/// Callbacks do not cut a batched integrand's work finer than this, however slow it is,
/// since its cost may be that of the call and not of the points.
const WATCHED_BATCH: usize = 1_024;

pub(crate) struct Pipeline<'p> {
    problem: &'p Problem,
    pub stage: Stage,
    pub points: Box<dyn PointSet + 'p>,
    transforms: Vec<Box<dyn Transform + 'p>>,
    shape: Shape,
}

/// A round peak needs one more coordinate, for its radius.
fn spare_axes(stage: &Stage) -> usize {
    usize::from(stage.method == Method::Peaks)
}

/// The stage's point set, and whether its points need no map from the cube onto the sides. Only a
/// measurement's may, since the set-up remembers places in the cube.
pub(super) fn point_set<'p>(
    problem: &'p Problem,
    stage: &Stage,
    caller: Option<CallerWords>,
) -> (Box<dyn PointSet + 'p>, bool) {
    let (dimension, layout) = (problem.axes.len() + spare_axes(stage), stage.layout.clone());
    let randomness = Randomness { key: stage.key, caller };
    if stage.method == Method::Adaptive {
        return (Box::new(Independent::new(layout.pass_key(stage.key), 1, &[])), true);
    }
    let Some(sequence) = stage.method.sequence() else {
        let spreads = if stage.is_measurement { &problem.spreads[..] } else { &[] };
        return (
            Box::new(Independent::new(stage.key, dimension, spreads)),
            spreads.len() == dimension,
        );
    };
    let mut points =
        Qmc::new(sequence, dimension, layout, stage.len, stage.largest_warp, randomness);
    if stage.method == Method::Rotated {
        points.warp_only(WARPED_WHEN_ROTATED);
    }
    (Box::new(points), false)
}

impl<'p> Pipeline<'p> {
    pub(crate) fn new(problem: &'p Problem, stage: Stage, caller: Option<CallerWords>) -> Self {
        let (points, is_in_domain) =
            point_set(problem, &stage, caller.filter(|_| stage.is_measurement));
        let mut transforms: Vec<Box<dyn Transform>> = Vec::new();
        match stage.learned.clone() {
            Some(Learned::Grid(grid)) => transforms.push(Box::new(grid)),
            Some(Learned::Mixture(mixture)) => {
                transforms.push(Box::new(Defended::new(mixture, stage.layout.clone())));
            }
            Some(Learned::Cells(control)) => {
                let (layout, key) = (stage.layout.clone(), stage.key);
                let turns = stage.len / (layout.width() * LANES) as u64;
                transforms.push(Box::new(Residuals { control, layout, turns, key }));
            }
            Some(Learned::Peaks(sampler)) => {
                transforms.push(Box::new(Mixed {
                    sampler,
                    layout: stage.layout.clone(),
                    is_ln: problem.is_ln,
                }));
            }
            Some(Learned::Rotation(_)) | None => {}
        }
        if !is_in_domain && stage.method != Method::Peaks {
            transforms.push(Box::new(Sides {
                axes: &problem.axes,
                is_smoothed: stage.method.is_smoothed(),
            }));
        }
        if let Some(Learned::Rotation(frame)) = &stage.learned {
            transforms.push(Box::new(Rotation(frame.clone())));
        }
        let mut shape = match problem.batched {
            Some(outputs) => Shape::large(problem.axes.len(), outputs),
            None => Shape::new(problem.axes.len()),
        };
        shape.rows += spare_axes(&stage);
        shape.rows += usize::from(problem.darts.is_some_and(|darts| darts.heights.is_some()));
        shape.notes = transforms.iter().map(|transform| transform.notes()).sum();
        shape.is_weighted = stage.method != Method::Independent || !problem.is_finite_box();
        Self { problem, stage, points, transforms, shape }
    }

    /// The fewest samples that are worth a call of the integrand of their own.
    pub(super) fn least_batch(&self, is_watched: bool) -> u64 {
        let most = if is_watched { WATCHED_BATCH } else { usize::MAX };
        self.problem.batched.map_or(1, |_| most.min(self.shape.capacity) as u64)
    }

    /// How many blocks are best scored at once.
    pub(super) fn blocks_at_once(&self) -> u64 {
        let fitting = |_| (self.shape.capacity as u64 / self.stage.block_len()).max(1);
        self.problem.batched.map_or(1, fitting)
    }

    /// A histogram's edges, if this stage fills its bins.
    fn edges(&self) -> Option<&Edges> {
        self.problem.edges.as_deref().filter(|_| self.stage.is_measurement)
    }

    /// Shows `take` the scores of `samples`, a row for each output, and the indices of those on the
    /// domain's outermost floats. A histogram has two more rows: its observables, and its scores
    /// without a control variate.
    pub(super) fn score<T>(
        &self,
        worker: Worker,
        samples: Range<u64>,
        take: impl FnOnce(&[&[f64]], &[u64]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (first, len) = (samples.start, (samples.end - samples.start) as usize);
        let (stride, mut outermost) = (row_stride(len), Vec::new());
        let is_observed = self.edges().is_some();
        let row_count = self.stage.outputs() + 2 * usize::from(is_observed);
        let mut memory = Aligned::new(stride * row_count);
        let mut all = Values { len, rows: &mut memory, stride, is_observed };
        let caller = worker.caller.filter(|_| self.stage.is_measurement);
        self.shape.for_each(samples, &mut outermost, caller, |batch| {
            self.place(batch);
            let points = batch.points(self.problem.axes.len());
            let skipped = (points.first - first) as usize;
            let values = &mut all.part(skipped..skipped + points.len);
            worker.kernel.evaluate(points, values)?;
            if self.problem.is_ln {
                self.exponentiate(batch, values.row(0));
            }
            self.check(batch, values)?;
            if is_observed {
                self.weigh_for_bins(batch, values)?;
            }
            self.weigh(batch, values);
            Ok(())
        })?;
        match row_count {
            1 => take(&[&memory[..len]], &outermost),
            _ => take(&Vec::from_iter(memory.chunks(stride).map(|row| &row[..len])), &outermost),
        }
    }

    /// Where on a line a sample fell.
    pub(super) fn place_of(&self, sample: u64) -> f64 {
        let mut x = f64::NAN;
        let Ok(()) = self.shape.for_each(sample..sample + 1, &mut Vec::new(), None, |batch| {
            self.place(batch);
            x = batch.points(1).row(0)[0];
            Ok::<(), Infallible>(())
        });
        x
    }

    fn place(&self, batch: &mut Batch) {
        self.points.fill(batch);
        self.transforms.iter().for_each(|transform| transform.apply(batch));
    }

    /// Turns logarithms into values, in the stage's unit. NaN and +∞ stay as they are.
    fn exponentiate(&self, batch: &Batch, row: &mut [f64]) {
        /// A value this far above the unit is cut, and then dominates all others, with a caveat.
        const LARGEST: f64 = 400.0;
        let ln_unit = f64::from(self.stage.exponent) * std::f64::consts::LN_2;
        // A huge value may have a tiny weight, and only their product fits a float.
        for ln_weights in self.transforms.iter().filter_map(|transform| transform.ln_weights(batch))
        {
            row.iter_mut().zip(ln_weights).for_each(|(value, weight)| *value += weight);
        }
        vectorised!(_ => for value in row {
            let size = crate::math::exp((*value - ln_unit).min(LARGEST));
            *value = if *value < f64::INFINITY { size } else { *value };
        });
    }

    /// The error for the earliest value that is NaN or infinite, and that no transform excuses.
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
                let mut excuses = self.transforms.iter();
                let Some(stand_in) = excuses.find_map(|own| own.excuse(batch, sample, output))
                else {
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

    /// Turns values into scores: (value − control variate) × weight.
    fn weigh(&self, batch: &Batch, values: &mut Values) {
        let Some(weights) = batch.weights.get(batch.used.clone()) else { return };
        for (output, &constant) in self.stage.control_variates.iter().enumerate() {
            vectorised!(_ => for (value, weight) in values.row(output).iter_mut().zip(weights) {
                *value = (*value - constant) * weight;
            });
        }
        self.transforms.iter().for_each(|transform| transform.reweigh(batch, values));
    }

    /// Writes the scores that go into bins, in which a control variate has no known integral.
    fn weigh_for_bins(&self, batch: &Batch, values: &mut Values) -> Result<(), Error> {
        let (len, stride) = (values.len, values.stride);
        let (own, rest) = values.rows.split_at_mut(stride);
        let (observables, whole) = rest.split_at_mut(stride);
        let (own, observables, whole) = (&own[..len], &observables[..len], &mut whole[..len]);
        // A value that was excused is NaN, and counts as zero.
        let is_lost = |(value, observable): (&f64, &f64)| (value.abs() > 0.0) & observable.is_nan();
        if !are_finite(observables)
            && let Some(sample) = own.iter().zip(observables).position(is_lost)
        {
            return Err(Error::NanObservable {
                x: batch.points(self.problem.axes.len()).point(sample),
            });
        }
        match batch.weights.get(batch.used.clone()) {
            None => whole.copy_from_slice(own),
            Some(weights) => {
                vectorised!(_ => for ((whole, value), weight) in whole.iter_mut().zip(own).zip(weights) {
                    *whole = value * weight;
                })
            }
        }
        let whole = &mut Values::new(len, whole, stride);
        self.transforms.iter().for_each(|transform| transform.reweigh_whole(batch, whole));
        Ok(())
    }

    /// The tally of some scores from sample `first`.
    fn tally(&self, first: u64, rows: &[&[f64]], outermost: &[u64]) -> Result<Tally, Error> {
        let ordinary = self.stage.cells().map_or(&[][..], |control| &control.expected);
        if let Some(darts) = self.problem.darts {
            return Ok(Tally::Hits(Hits::of(rows[0], darts.signs)));
        }
        let ((scores, rest), replicates) =
            (rows.split_at(self.stage.outputs()), self.stage.replicates());
        let bins = self.edges().map(|edges| {
            let flanks = self.transforms.iter().flat_map(|own| own.flanks(first, scores[0].len()));
            let block = Loose {
                scores: rest[1].to_vec(),
                bins: edges.locate(rest[0]),
                flanks: flanks.collect(),
            };
            Box::new(Bins::of(block, edges.bins(), replicates))
        });
        let sums =
            Sums::of(scores, replicates, first, outermost, ordinary, !self.problem.is_grouped())?;
        Ok(Tally::Sums(Sums { bins, ..sums }))
    }

    /// As [`tally`](Self::tally), for some `places` of rows that start at sample `first`.
    pub(super) fn tally_part(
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
        if self.stage.method == Method::Independent
            && self.transforms.is_empty()
            && worker.caller.is_none()
        {
            let points = Independent::new(self.stage.key, problem.axes.len(), &problem.spreads);
            if let Some(tally) = worker.kernel.fused(&points, samples.clone()) {
                return Ok(tally);
            }
        }
        self.score(worker, samples, |rows, outermost| self.tally(first, rows, outermost))
    }
}
