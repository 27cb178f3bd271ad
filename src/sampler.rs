//! The pipeline for one stage of a run: points, through maps, to weighted scores.

use std::ops::Range;

use crate::batch::Batch;
use crate::map::{Axis, VegasMap};
use crate::points::{
    Comb, FillWords, Net, STEP, Span, Spread, Stream, WyRand, derive_key, fill_from_caller,
};
use crate::problem::Problem;
use crate::simd::*;
use crate::{Error, Method};

/// Scores a batch: the only part of a run that is compiled for each integrand.
pub(crate) type Score<'a> = dyn Fn(&mut Batch<'_>) -> Result<(), Error> + 'a;

/// What one thread needs to compute scores.
#[derive(Clone, Copy)]
pub(crate) struct Worker<'a> {
    pub score: &'a Score<'a>,
    /// Replaces the keyed generator, when every number is to come from the caller's.
    pub caller: Option<FillWords<'a>>,
}

/// How a stretch of samples is drawn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Design {
    pub method: Method,
    /// One, for independent points.
    pub replicates: usize,
    /// The points in each replicate that the run was planned for.
    pub points: u64,
    pub len: u64,
    pub largest_warp: f64,
}

impl Design {
    /// How many samples are tallied at once. Results depend on this, and on no other division
    /// of the work.
    pub(crate) fn block_len(&self) -> u64 {
        if self.replicates > 1 { 128 * self.replicates as u64 } else { 4_096 }
    }
}

enum Points {
    Random,
    /// Axes past the net's are random.
    Net(Net),
    Comb(Comb, Span),
}

pub(crate) struct Sampler<'p> {
    problem: &'p Problem,
    pub design: Design,
    key: u64,
    points: Points,
    pub map: Option<VegasMap>,
    /// For each output, a typical value that is subtracted before weighting and added back at
    /// the end. Weights then add no noise to a large constant part of the integrand.
    pub centres: Vec<f64>,
    batch_len: usize,
    is_weighted: bool,
}

/// The memory of one batch. Points are made in whole steps, of which it may use only a part.
struct Sheet<'a> {
    /// The index of the sample in the first place.
    start: u64,
    used: Range<usize>,
    padded: usize,
    stride: usize,
    rows: &'a mut [f64],
    weights: &'a mut [f64],
    outermost: &'a mut Vec<u64>,
}

impl<'p> Sampler<'p> {
    pub(crate) fn new(
        problem: &'p Problem,
        design: Design,
        key: u64,
        map: Option<VegasMap>,
        centres: Vec<f64>,
        caller: Option<FillWords>,
    ) -> Self {
        let dimension = problem.axes.len();
        let random = |axis: usize, words: &mut [u64]| match caller {
            Some(fill) => fill(words),
            None => {
                let mut generator = WyRand::new(derive_key(!key, axis as u64));
                words.fill_with(|| generator.word());
            }
        };
        // With fewer than 32 points on a ramp, smoothing the whole side does better.
        let span = match (design.method, &problem.axes[..]) {
            (Method::SmoothedLattice, [only]) if design.points >= 256 => only.span(),
            _ => None,
        };
        let points = match (span, design.method.sequence()) {
            (Some(span), _) => {
                Points::Comb(Comb::new(design.replicates, |words| random(0, words)), span)
            }
            (None, Some(sequence)) => {
                let axes = dimension.min(sequence.axes());
                Points::Net(Net::new(
                    sequence,
                    axes,
                    design.replicates,
                    design.len,
                    design.largest_warp,
                    random,
                ))
            }
            (None, None) => Points::Random,
        };
        let batch_len = (2_048 / dimension.next_power_of_two()).clamp(128, 1_024);
        let is_weighted =
            design.method != Method::Independent || !problem.axes.iter().all(Axis::is_linear);
        Self { problem, design, key, points, map, centres, batch_len, is_weighted }
    }

    pub(crate) fn outputs(&self) -> usize {
        self.centres.len()
    }

    /// The net that the points come from, if they do.
    pub(crate) fn net(&self) -> Option<&Net> {
        if let Points::Net(net) = &self.points { Some(net) } else { None }
    }

    /// Writes the scores of `samples`, and lists those that lie on the domain's outermost floats.
    pub(crate) fn score(
        &self,
        worker: Worker,
        samples: Range<u64>,
        mut scores: &mut [f64],
        outermost: &mut Vec<u64>,
    ) -> Result<(), Error> {
        let (dimension, outputs) = (self.problem.axes.len(), self.outputs());
        let row_count = dimension.max(1)
            + usize::from(self.problem.darts.is_some_and(|darts| darts.has_height));
        // An odd number of cache lines keeps the rows out of each other's cache sets.
        let stride = (self.batch_len.min((samples.end - samples.start) as usize + STEP))
            .next_multiple_of(STEP)
            | LANES;
        let mut memory = Aligned::new((row_count + 1) * stride + LANES);
        let (weights, rows) = memory.split_at_mut(stride);
        // Random numbers are keyed by the batch, so their batches have fixed places.
        let is_keyed = !matches!(self.points, Points::Comb(..))
            && self.net().is_none_or(|net| net.axes() < dimension);
        let grid = if is_keyed { self.batch_len } else { STEP } as u64;

        let mut first = samples.start;
        while first < samples.end {
            let len =
                (self.batch_len as u64 - (first & (grid - 1))).min(samples.end - first) as usize;
            let skipped = (first % STEP as u64) as usize;
            let (start, used, padded) = (
                first - skipped as u64,
                skipped..skipped + len,
                (skipped + len).next_multiple_of(STEP),
            );
            let weights = &mut weights[..if self.is_weighted { padded } else { 0 }];
            let placed = &mut rows[..row_count * stride];
            self.place(
                worker,
                Sheet {
                    start,
                    used: used.clone(),
                    padded,
                    stride,
                    rows: placed,
                    weights,
                    outermost,
                },
            );

            let (rows, weights, centres) =
                (&rows[skipped..], weights.get(used).unwrap_or_default(), &self.centres);
            let these;
            (these, scores) = scores.split_at_mut(len * outputs);
            (worker.score)(&mut Batch {
                first,
                len,
                dimension,
                rows,
                stride,
                weights,
                centres,
                scores: these,
            })?;
            first += len as u64;
        }
        if dimension > 1 {
            outermost.sort_unstable();
            outermost.dedup();
        }
        Ok(())
    }

    fn place(&self, worker: Worker, mut sheet: Sheet) {
        let axes = &self.problem.axes;
        if let Points::Comb(comb, span) = &self.points {
            let Sheet { start, used, outermost, .. } = sheet;
            comb.fill(*span, start, &mut sheet.rows[..sheet.padded], sheet.weights, |place| {
                outermost.extend(used.contains(&place).then_some(start + place as u64));
            });
            return;
        }
        sheet.weights.fill(1.0);
        let is_smoothed = self.design.method.is_smoothed();
        let net_axes = self.net().map_or(0, Net::axes);
        // Random points on an ordinary side are mapped as they are made.
        let shortcut = |index: usize| match axes.get(index) {
            Some(axis) if index >= net_axes && !is_smoothed && worker.caller.is_none() => {
                axis.spread
            }
            _ => None,
        };
        self.fill_random(worker, &mut sheet, net_axes, |index| {
            shortcut(index).unwrap_or(Spread::CENTRED)
        });
        for (index, axis) in axes.iter().enumerate().filter(|(index, _)| shortcut(*index).is_none())
        {
            let row = &mut sheet.rows[index * sheet.stride..][..sheet.padded];
            if let Some(net) = self.net().filter(|_| index < net_axes) {
                net.fill(index, sheet.start, row, sheet.weights);
            }
            if let Some(map) = &self.map {
                map.apply(index, row, sheet.weights);
            }
            if axis.apply(is_smoothed, row, sheet.weights) {
                let first = sheet.start + sheet.used.start as u64;
                let samples = axis.outermost(&row[sheet.used.clone()]);
                sheet.outermost.extend(samples.map(|sample| first + sample as u64));
            }
        }
        if is_smoothed && axes.len() > 1 {
            self.leave_corners(sheet);
        }
    }

    /// Smoothing can put a point so deep in a corner that 1 + r² rounds to 1, where formulas such
    /// as 1 / (1 − cos x cos y) divide by zero. Such a point is moved out, and counts as outermost.
    fn leave_corners(&self, sheet: Sheet) {
        let Sheet { start, used, stride, rows, weights, outermost, .. } = sheet;
        let axes = &self.problem.axes;
        for place in used.filter(|&place| weights[place] < 1e-5) {
            let coordinates = rows[place..].iter().step_by(stride);
            if axes.iter().zip(coordinates).all(|(axis, &x)| axis.clear_of_ends(x) != x) {
                rows[place] = axes[0].clear_of_ends(rows[place]);
                outermost.push(start + place as u64);
            }
        }
    }

    fn fill_random(
        &self,
        worker: Worker,
        sheet: &mut Sheet,
        first_row: usize,
        range: impl Fn(usize) -> Spread,
    ) {
        let rows = &mut sheet.rows[first_row * sheet.stride..];
        if rows.is_empty() {
            return;
        }
        let (batch, offset) =
            (sheet.start >> self.batch_len.ilog2(), sheet.start as usize & (self.batch_len - 1));
        let stream = Stream::new(self.key, batch, offset);
        match (worker.caller, self.problem.axes.is_empty()) {
            (None, false) => {
                stream.fill_rows(rows, sheet.stride, sheet.padded, |row| range(first_row + row))
            }
            (None, true) => stream.fill_words(&mut rows[..sheet.padded]),
            (Some(caller), false) => {
                for row in rows.chunks_exact_mut(sheet.stride) {
                    fill_from_caller(caller, &mut row[..sheet.padded], sheet.used.clone());
                }
            }
            (Some(_), true) => {}
        }
    }
}
