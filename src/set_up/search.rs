//! A first look at the integrand with plain Sobol points, from which grids and mode searches start.

use super::SetUp;
use crate::engine::{Interrupt, Stage};
use crate::methods::Plain;
use crate::points::{Layout, PointSet, Qmc, Randomness, Sequence, derive_key};
use crate::simd::*;

/// A search that is worth fewer equal samples than this shows too little to adapt to.
pub(crate) const FEW_HITS: f64 = 40.0;
/// A product density over two peaks in three dimensions, or over more of either, leaves a relative
/// variance above this.
pub(crate) const POOR: f64 = 3.0;
/// A search is thin if its variance rests on fewer samples than this: a few for each of several features.
const THIN: f64 = 24.0;
/// The hits on a region with sharp edges are alike, where those on a peak's flank span 300 decades. So half
/// of them must lie within a factor of the largest: at least 2 within 1.1, or at least 6 within 1,000.
const ALIKE_HITS: [(usize, f64); 2] = [(2, 1.1), (6, 1e3)];

pub(crate) struct Search {
    pub points: Box<dyn PointSet>,
    /// A row for each output.
    pub scores: Vec<Vec<f64>>,
    /// The mean size of each row.
    pub typical: Vec<f64>,
    /// The size of each sample, as [`sizes`] gives it.
    pub sizes: Vec<f64>,
    /// Their effective sample size.
    pub effective: f64,
    /// For each output that is mostly zero, its median size elsewhere; for the others, zero.
    pub jumps: Vec<f64>,
}

impl Search {
    /// Takes `len` points, and then doubles them for as long as `goes_on` says.
    pub(crate) fn new(
        set_up: &mut SetUp,
        mut len: u64,
        goes_on: impl Fn(&Self, &SetUp) -> bool,
    ) -> Result<Self, Interrupt> {
        let key = derive_key(!set_up.key, set_up.first);
        let mut scores = vec![Vec::new(); set_up.outputs()];
        loop {
            let plan = Plain::Sobol.plan(set_up.problem, &set_up.normalisation.constants);
            let mut stage = Stage::single(plan, key, len);
            stage.layout.first_point = scores[0].len() as u64;
            scores
                .iter_mut()
                .zip(set_up.sample(stage)?.scores)
                .for_each(|(row, more)| row.extend(more));
            len = scores[0].len() as u64;
            let randomness = Randomness { key, caller: None };
            let points =
                Qmc::new(Sequence::Sobol, set_up.axes(), Layout::SINGLE, len, 0.0, randomness);
            let search = Self::of(Box::new(points), scores);
            if !goes_on(&search, set_up) {
                return Ok(search);
            }
            scores = search.scores;
        }
    }

    pub(crate) fn of(points: Box<dyn PointSet>, scores: Vec<Vec<f64>>) -> Self {
        let typical = Vec::from_iter(scores.iter().map(|row| mean_size(row)));
        let (sizes, jumps) =
            (sizes(&scores, &typical), scores.iter().map(|row| jump(row)).collect());
        Self { points, scores, typical, effective: effective_samples(&sizes), sizes, jumps }
    }

    pub(crate) fn len(&self) -> u64 {
        self.sizes.len() as u64
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.effective < FEW_HITS
    }

    /// The relative variance of its sizes, which is infinite if it found nothing.
    pub(crate) fn variance(&self) -> f64 {
        self.len() as f64 / self.effective - 1.0
    }

    /// Whether so few samples carry its variance that it may have missed more like them.
    pub(crate) fn is_thin(&self) -> bool {
        effective_samples(&Vec::from_iter(self.sizes.iter().map(|size| size * size))) < THIN
    }

    /// Whether it met regions with sharp edges, and not the flanks of peaks that underflow.
    pub(crate) fn has_regions(&self) -> bool {
        let mut mostly_zero = self.scores.iter().zip(&self.jumps).filter(|(_, jump)| **jump > 0.0);
        mostly_zero.any(|(row, _)| {
            let sizes =
                Vec::from_iter(row.iter().map(|score| score.abs()).filter(|&size| size > 0.0));
            let least = |hits: usize| hits.max(sizes.len() / 2);
            ALIKE_HITS.iter().any(|&(hits, factor)| count_near_top(&sizes, factor) >= least(hits))
        })
    }
}

/// The mean size of some scores, which cannot overflow.
pub(crate) fn mean_size(scores: &[f64]) -> f64 {
    let share = (scores.len() as f64).recip();
    sum_of(scores, |score| score.abs() * share)
}

pub(crate) fn largest_size(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}

/// One size for each sample: the mean over the outputs, each in units of its `typical` size.
pub(crate) fn sizes(scores: &[Vec<f64>], typical: &[f64]) -> Vec<f64> {
    /// Squares of sizes are summed, and must not overflow.
    const LARGEST: f64 = 1e100;
    let seen = || scores.iter().zip(typical).filter(|(_, typical)| **typical > 0.0);
    let (mut sizes, share) = (vec![0.0; scores[0].len()], (seen().count() as f64).recip());
    for (row, typical) in seen() {
        // Two factors, since the reciprocal of a tiny number overflows.
        let factor = typical.sqrt().recip();
        vectorised!(_ => for (size, score) in sizes.iter_mut().zip(row) {
            *size += (score.abs() * factor * factor).min(LARGEST) * share;
        });
    }
    sizes
}

/// Kish's effective sample size: how many equal weights would be as noisy.
pub(crate) fn effective_samples(weights: &[f64]) -> f64 {
    let (sum, squares) =
        (sum_of(weights, |weight| weight), sum_of(weights, |weight| weight * weight));
    if squares > 0.0 { sum * sum / squares } else { 0.0 }
}

/// How many sizes are within a `factor` of the largest.
pub(crate) fn count_near_top(sizes: &[f64], factor: f64) -> usize {
    vectorised!(_ => {
        // The bits of sizes are in their order, and integers vectorise.
        let least = f64::from_bits(sizes.iter().fold(0, |top, size| size.to_bits().max(top))) / factor;
        sizes.iter().filter(|&&size| size >= least).count()
    })
}

/// The median size of the scores that are not zero, if most are. A peak that merely underflows has
/// a tiny one, since its flanks are far wider than its top.
fn jump(scores: &[f64]) -> f64 {
    let hits = || scores.iter().filter(|&&score| score != 0.0);
    if (1..=scores.len() / 2).contains(&hits().count()) {
        median(hits().map(|score| score.abs()).collect())
    } else {
        0.0
    }
}

pub(crate) fn median(mut sizes: Vec<f64>) -> f64 {
    let middle = sizes.len() / 2;
    *sizes.select_nth_unstable_by_key(middle, |size| size.to_bits()).1
}
