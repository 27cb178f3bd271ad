//! The pipeline for one stage of a run: points, through maps, to weighted scores.

use std::ops::Range;

use crate::batch::Batch;
use crate::map::{Smoothing, VegasMap};
use crate::points::{FillWords, Net, SplitMix, Stream, derive_key, fill_from_caller};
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

/// A thread's working memory.
#[derive(Default)]
pub(crate) struct Scratch {
    rows: Aligned,
    points: Aligned,
}

/// How a stretch of samples is drawn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Design {
    pub method: Method,
    /// One, for independent points.
    pub replicates: usize,
    pub len: u64,
    pub largest_warp: f64,
}

impl Design {
    /// How many samples are tallied at once. Results depend on this, and on no other division
    /// of the work.
    pub(crate) fn block_len(&self) -> u64 {
        if self.replicates > 1 {
            64 * self.replicates as u64
        } else {
            2_048
        }
    }
}

pub(crate) struct Sampler<'p> {
    problem: &'p Problem,
    pub design: Design,
    key: u64,
    net: Option<Net>,
    map: Option<VegasMap>,
    /// For each output, a typical value that is subtracted before weighting and added back at
    /// the end. Weights then add no noise to a large constant part of the integrand.
    pub centres: Vec<f64>,
    batch_len: usize,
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
                let mut generator = SplitMix::new(derive_key(!key, axis as u64));
                words.fill_with(|| generator.word());
            }
        };
        let net = design.method.sequence().map(|sequence| {
            let axes = dimension.min(sequence.axes());
            Net::new(
                sequence,
                axes,
                design.replicates,
                design.len,
                design.largest_warp,
                random,
            )
        });
        let batch_len = (2_048 / dimension.next_power_of_two()).clamp(64, 1_024);
        Self {
            problem,
            design,
            key,
            net,
            map,
            centres,
            batch_len,
        }
    }

    pub(crate) fn outputs(&self) -> usize {
        self.centres.len()
    }

    /// One coordinate of every sample of a net, before any map.
    pub(crate) fn unmapped(&self, axis: usize) -> Vec<f64> {
        let mut row = vec![0.0; (self.design.len as usize).next_multiple_of(LANES)];
        if let Some(net) = &self.net {
            let mut unused_weights = row.clone();
            net.fill(axis, 0, &mut row, &mut unused_weights);
        }
        row
    }

    /// Writes the scores of `samples`, and lists those that lie on the domain's outermost floats.
    pub(crate) fn score(
        &self,
        worker: Worker,
        scratch: &mut Scratch,
        samples: Range<u64>,
        mut scores: &mut [f64],
        outermost: &mut Vec<u64>,
    ) -> Result<(), Error> {
        let mut first = samples.start;
        while first < samples.end {
            let room = self.batch_len as u64 - first % self.batch_len as u64;
            let len = room.min(samples.end - first) as usize;
            let batch_scores;
            (batch_scores, scores) = scores.split_at_mut(len * self.outputs());
            self.score_batch(worker, scratch, first, batch_scores, outermost)?;
            first += len as u64;
        }
        Ok(())
    }

    fn score_batch(
        &self,
        worker: Worker,
        scratch: &mut Scratch,
        first: u64,
        scores: &mut [f64],
        outermost: &mut Vec<u64>,
    ) -> Result<(), Error> {
        let Problem { axes, darts, .. } = self.problem;
        let len = scores.len() / self.outputs();
        // Points are made in whole vectors, of which the samples may use only a part.
        let used = (first % LANES as u64) as usize..(first % LANES as u64) as usize + len;
        let padded = used.end.next_multiple_of(LANES);
        // An odd number of cache lines keeps the rows out of each other's cache sets.
        let stride = padded | LANES;
        let row_count =
            axes.len().max(1) + usize::from(darts.is_some_and(|darts| darts.has_height));
        let is_weighted = self.net.is_some() || axes.iter().any(|axis| !axis.is_linear());
        let weight_count = if is_weighted { padded } else { 0 };
        let memory = scratch.rows.reserve(row_count * stride + weight_count);
        let (rows, weights) = memory.split_at_mut(row_count * stride);
        weights.fill(1.0);

        let start = first - used.start as u64;
        let net_axes = self.net.as_ref().map_or(0, Net::axes);
        self.fill_random(
            worker,
            start,
            &mut rows[net_axes * stride..],
            stride,
            used.clone(),
        );
        let smoothing = self.design.method.smoothing();
        let crowds_the_ends = smoothing != Smoothing::None || self.map.is_some();
        let listed = outermost.len();
        for (index, (axis, row)) in axes.iter().zip(rows.chunks_exact_mut(stride)).enumerate() {
            let row = &mut row[..padded];
            if let Some(net) = self.net.as_ref().filter(|_| index < net_axes) {
                net.fill(index, start, row, weights);
            }
            if let Some(map) = &self.map {
                map.apply(index, row, weights);
            }
            axis.apply(smoothing, row, weights);
            if crowds_the_ends || axis.is_coarse() {
                outermost.extend(
                    axis.outermost(&row[used.clone()])
                        .map(|sample| first + sample as u64),
                );
            }
        }
        if outermost.len() > listed {
            outermost.sort_unstable();
            outermost.dedup();
        }

        let (rows, spare) = (&rows[used.start..], &mut scratch.points);
        (worker.score)(&mut Batch {
            first,
            len,
            dimension: axes.len(),
            rows,
            stride,
            scores,
            spare,
        })?;
        if is_weighted {
            weigh(scores, &weights[used], &self.centres);
        }
        Ok(())
    }

    fn fill_random(
        &self,
        worker: Worker,
        start: u64,
        rows: &mut [f64],
        stride: usize,
        used: Range<usize>,
    ) {
        if rows.is_empty() {
            return;
        }
        let (batch, offset) = (
            start / self.batch_len as u64,
            (start % self.batch_len as u64) as usize,
        );
        let stream = Stream {
            key: derive_key(self.key, batch),
            skip: offset / LANES,
        };
        let padded = used.end.next_multiple_of(LANES);
        match (worker.caller, self.problem.axes.is_empty()) {
            (None, false) => stream.fill_rows(rows, stride, padded),
            (None, true) => stream.fill_words(&mut rows[..padded]),
            (Some(caller), false) => {
                rows.chunks_exact_mut(stride)
                    .for_each(|row| fill_from_caller(caller, row, used.clone()));
            }
            (Some(_), true) => {}
        }
    }
}

fn weigh(scores: &mut [f64], weights: &[f64], centres: &[f64]) {
    if let [centre] = *centres {
        vectorised!(_ => for (score, weight) in scores.iter_mut().zip(weights) {
            *score = (*score - centre) * weight;
        });
        return;
    }
    for (outputs, weight) in scores.chunks_exact_mut(centres.len()).zip(weights) {
        for (score, centre) in outputs.iter_mut().zip(centres) {
            *score = (*score - centre) * weight;
        }
    }
}
