//! One stage's samples, from points through transforms and the kernel to a tally.

use std::convert::Infallible;
use std::ops::Range;

use super::Worker;
use crate::accumulate::{Hits, Sums, Tally};
use crate::batch::{Batch, CallerWords, Shape, Values, row_stride};
use crate::points::{Independent, PointSet, Qmc, Randomness};
use crate::problem::Problem;
use crate::simd::*;
use crate::stage::{Learned, Stage};
use crate::transform::{Defended, Mixed, Residuals, Rotation, Sides, Transform};
use crate::{Error, Method};

/// A rotation leaves no jump along the later axes, where a warp would only add noise.
const WARPED_WHEN_ROTATED: usize = 2;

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
        let mut shape = Shape::new(problem.axes.len());
        shape.rows += spare_axes(&stage);
        shape.rows += usize::from(problem.darts.is_some_and(|darts| darts.heights.is_some()));
        shape.notes = transforms.iter().map(|transform| transform.notes()).sum();
        shape.is_weighted = stage.method != Method::Independent || !problem.is_finite_box();
        Self { problem, stage, points, transforms, shape }
    }

    /// Shows `take` the scores of `samples`, a row for each output, and the indices of those on the
    /// domain's outermost floats.
    pub(super) fn score<T>(
        &self,
        worker: Worker,
        samples: Range<u64>,
        take: impl FnOnce(&[&[f64]], &[u64]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (first, len) = (samples.start, (samples.end - samples.start) as usize);
        let (stride, mut outermost) = (row_stride(len), Vec::new());
        let mut memory = Aligned::new(stride * self.stage.outputs());
        let mut all = Values { len, rows: &mut memory, stride };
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
            self.weigh(batch, values);
            Ok(())
        })?;
        match self.stage.outputs() {
            1 => take(&[&memory[..len]], &outermost),
            _ => take(&Vec::from_iter(memory.chunks(stride).map(|row| &row[..len])), &outermost),
        }
    }

    /// Where on a line a sample fell.
    pub(super) fn place_of(&self, sample: u64) -> f64 {
        let mut x = f64::NAN;
        let Ok(()) = self.shape.for_each(sample..sample + 1, &mut Vec::new(), None, |batch| {
            self.place(batch);
            x = batch.points(1).axis(0)[0];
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

    /// The error for the earliest value that is NaN or infinite. One that is excused becomes zero,
    /// or NaN on a line.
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
                if self.transforms.iter().any(|transform| transform.excuses(batch, sample)) {
                    *value = 0.0;
                    continue;
                }
                if !self
                    .stage
                    .cells()
                    .is_some_and(|control| control.excuses.cover(points.axis(0)[sample], output))
                {
                    failures.push((sample, *value));
                    break;
                }
                *value = f64::NAN;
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

    /// The tally of some scores from sample `first`.
    pub(super) fn tally(
        &self,
        first: u64,
        rows: &[&[f64]],
        outermost: &[u64],
    ) -> Result<Tally, Error> {
        let ordinary = self.stage.cells().map_or(&[][..], |control| &control.expected);
        match self.problem.darts {
            Some(darts) => Ok(Tally::Hits(Hits::of(rows[0], darts.signs))),
            None => {
                Sums::of(rows, self.stage.replicates(), first, outermost, ordinary).map(Tally::Sums)
            }
        }
    }

    /// The tally of one block, or of its first samples.
    pub(super) fn block(&self, worker: Worker, samples: Range<u64>) -> Result<Tally, Error> {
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
