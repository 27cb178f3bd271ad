//! Multi-channel training: a search with plain points, a first VEGAS grid, and one more grid for each
//! feature that the grids so far do not explain.
//!
//! A grid is a product over axes, so a second peak with a tenth of the integral gets a tenth of
//! each axis, and 10⁻ᵈ of the points. The grid then loses it for good. But a plain point on even its
//! far flank has a larger value than the grid's density predicts. A new grid starts at the worst such
//! sample, and learns only from the unexplained part of each value, so it converges on that peak.

use crate::math::sort_by_key;
use std::sync::Arc;

use super::Fitted;
use super::defensive::Grids;
use super::grid::{BINS, Grid};
use super::refinement::{around, refined};
use crate::batch::Batch;
use crate::domain::{Sides, in_the_cube};
use crate::engine::{Interrupt, Stage, Transform, floor_power_of_two};
use crate::methods::Plain;
use crate::points::PointSet;
use crate::set_up::{
    FEW_HITS, POOR, SET_UP_PARTS, STAGE_PARTS, Search, SetUp, count_near_top, mean_size, median,
    sizes,
};
use crate::simd::*;

/// The rounds that each grid is trained for. The first has twice as many if VEGAS was named.
pub(crate) const ROUNDS: u64 = 5;
/// A round needs a sample for every other bin to learn anything.
pub(super) const SHORTEST_ROUND: u64 = BINS as u64 / 2;
/// A round does well with four samples to a bin.
pub(super) const FULL_ROUND: u64 = 4 * BINS as u64;
/// In a few axes, a round longer than this no longer improves a grid.
const LONGEST_ROUND: u64 = 8_192;
/// Every axis adds noise to the weights, so each group of this many adds `LONGEST_ROUND` to that limit.
const AXES_IN_A_GROUP: u64 = 8;
/// The limit stops growing at this many groups, which bounds the cost of training.
const MOST_GROUPS: u64 = 4;
/// A later grid has one feature to learn and starts near it, so its rounds are this many times shorter.
const LATER_SHORTENING: u64 = 4;
/// A set-up of this many evaluations has room for ten of the shortest rounds and a search.
pub(super) const LEAST_TRAINING: u64 = 500;
/// A later grid learns only from values above this many times what the others predict. Below that, the
/// excess is the others' ordinary misfit.
const EXPLAINED_BY_OTHERS: f64 = 4.0;
/// A grid that starts at one point must spread out again over every axis that does not matter. In more
/// axes than this, that pays only if the search has under `VERY_FEW_HITS`.
const MOST_AXES_FOR_A_LOCAL_START: usize = 10;
/// With fewer effective samples than this, even a rough first grid cannot be learned from the search.
const VERY_FEW_HITS: f64 = FEW_HITS / 4.0;
/// Below this relative variance of the search, a grid has little to gain.
const EVEN_VARIANCE: f64 = 1.5;
/// A bounded integrand has this many values near its largest. A singular one does not.
const NEAR_THE_TOP: usize = 16;
/// A value is near the largest if it is within this factor of it.
const TOP_RATIO: f64 = 1.6;
/// A flank below this share of the mean size is too far from its peak to reach it in a few rounds.
const LEAST_BACKGROUND: f64 = 1e-7;
/// Every sample pays for the density of every grid, so there are at most this many.
const MOST_GRIDS: usize = 8;
/// In more axes than this, a point's neighbourhood is no smaller than the cube.
pub(crate) const MOST_AXES_FOR_MORE_GRIDS: usize = 24;
/// A new grid reaches as far as the search's points are apart, up to this, which is a fifth of an axis.
const WIDEST_START: f64 = 0.4;

pub(crate) struct Training {
    /// For each output, the mean size of the integrand on the cube, from the first grid's last round.
    pub(super) typical: Vec<f64>,
    /// For each output, its median size in the search.
    backgrounds: Vec<f64>,
    /// As [`Search::jumps`].
    jumps: Vec<f64>,
    /// The last is in training.
    pub(super) channels: Vec<Channel>,
    /// The relative variance of the first grid's scores.
    variance: f64,
    /// Whether the grids explain nearly all of the variance that the search saw.
    pub(super) covers_the_search: bool,
    /// Whether the search had so few hits that a pilot would have none. Grids then start at those hits.
    pub is_sparse: bool,
    /// Whether the search saw no zeros and no large values, so that a grid has little to flatten.
    pub is_even: bool,
}

/// One grid of a multi-channel mixture.
#[derive(Clone)]
pub(super) struct Channel {
    pub grid: Arc<Grid>,
    /// Where it started. Empty for the first.
    origin: Vec<f64>,
    /// The mass that it explains, as a multiple of the typical size. Zero if it has learned nothing.
    mass: f64,
}

/// The transform of a round: one grid, with no plain points.
struct Alone<'p>(Arc<Grid>, Sides<'p>);

impl Transform for Alone<'_> {
    fn apply(&self, stage: &Stage, batch: &mut Batch) {
        self.0.apply(batch);
        self.1.apply(stage, batch);
    }

    fn ln_density(&self, point: &[f64]) -> f64 {
        libm::log(self.0.density_at(&in_the_cube(self.1.axes, point)))
    }
}

/// The samples in a round of the first grid, or none if there are too few to train on.
pub(crate) fn round_len(set_up: &SetUp) -> Option<u64> {
    let least = match set_up.problem.method {
        Some(_) if set_up.budget < SET_UP_PARTS * LEAST_TRAINING => 0,
        Some(_) => SHORTEST_ROUND,
        None => (2 * set_up.budget / STAGE_PARTS).min(FULL_ROUND),
    };
    let groups = floor_power_of_two(set_up.problem.axes.len() as u64 / AXES_IN_A_GROUP);
    let most = LONGEST_ROUND * groups.min(MOST_GROUPS);
    let len = set_up.held((set_up.budget / STAGE_PARTS).clamp(least, most));
    // With fewer points than axes, some axes of a Sobol sequence are copies of others.
    (len >= (set_up.axes() as u64).max(SHORTEST_ROUND)).then_some(len)
}

impl Training {
    /// Starts the first grid, with the search as its first round.
    pub(crate) fn new(search: &Search, axes: usize) -> Self {
        let sizes = |row: &Vec<f64>| row.iter().map(|score| score.abs()).collect();
        let grid = Arc::new(Grid::uniform(axes));
        let few_hits = if axes > MOST_AXES_FOR_A_LOCAL_START { VERY_FEW_HITS } else { FEW_HITS };
        let mut training = Self {
            typical: search.typical.clone(),
            backgrounds: search.scores.iter().map(|row| median(sizes(row))).collect(),
            jumps: search.jumps.clone(),
            channels: vec![Channel { grid, origin: Vec::new(), mass: 0.0 }],
            variance: 0.0,
            covers_the_search: false,
            is_sparse: (f64::MIN_POSITIVE..few_hits).contains(&search.effective)
                && axes <= MOST_AXES_FOR_MORE_GRIDS,
            is_even: false,
        };
        if search.effective > 0.0 && !training.is_sparse {
            training.learn(&*search.points, &search.scores);
            training.is_even = training.variance < EVEN_VARIANCE
                && count_near_top(&search.sizes, TOP_RATIO) >= NEAR_THE_TOP
                && training.backgrounds.iter().all(|&size| size > 0.0);
        }
        training
    }

    /// The samples in a round of the next grid.
    pub(crate) fn next_round_len(&self, set_up: &SetUp) -> u64 {
        let first = round_len(set_up).unwrap_or(0);
        let least =
            floor_power_of_two(set_up.budget / (2 * STAGE_PARTS)).clamp(FULL_ROUND / 2, FULL_ROUND);
        if self.has_grids() { (first / LATER_SHORTENING).max(first.min(least)) } else { first }
    }

    /// Trains the last grid for so many `rounds` of `len` samples.
    pub(crate) fn train(
        &mut self,
        set_up: &mut SetUp,
        rounds: u64,
        len: u64,
    ) -> Result<(), Interrupt> {
        for _ in 0..rounds {
            let (problem, grid) =
                (set_up.problem, self.channels[self.channels.len() - 1].grid.clone());
            let mut plan = Plain::Sobol.plan(problem, &set_up.normalisation.constants);
            plan.transform =
                Some(Box::new(Alone(grid, Sides { axes: &problem.axes, is_smoothed: false })));
            let samples = set_up.sample_plan(plan, len)?;
            self.learn(&*samples.pipeline.points, &samples.scores);
        }
        Ok(())
    }

    pub(crate) fn has_grids(&self) -> bool {
        self.channels.iter().any(|channel| channel.mass > 0.0)
    }

    /// Whether there are grids, and they explain nearly all that the search saw.
    pub(crate) fn is_safe(&self) -> bool {
        self.covers_the_search && self.has_grids()
    }

    /// Whether the first grid's scores are so uneven that it must span several features.
    pub(crate) fn is_first_poor(&self) -> bool {
        self.variance > POOR
    }

    /// The first `count` grids, without the very first if it is poor or has learned nothing.
    pub(super) fn explainers(&self, count: usize) -> &[Channel] {
        let has_first = !self.is_first_poor() && self.channels[0].mass > 0.0;
        &self.channels[usize::from(!has_first).min(count)..count]
    }

    /// The density that counts as explained everywhere: the background, unless the first grid covers it.
    pub(super) fn floor(&self) -> f64 {
        let shares = self
            .backgrounds
            .iter()
            .zip(&self.typical)
            .map(|(background, typical)| background / typical);
        let mean =
            shares.filter(|share| share.is_finite()).sum::<f64>() / self.typical.len() as f64;
        if self.explainers(1).is_empty() { mean.max(LEAST_BACKGROUND) } else { 0.0 }
    }

    /// Refines the grid in training.
    fn learn(&mut self, points: &dyn PointSet, scores: &[Vec<f64>]) {
        let is_first = self.channels.len() == 1;
        for (typical, row) in self.typical.iter_mut().zip(scores) {
            let size = mean_size(row);
            if size > 0.0 && (is_first || *typical == 0.0) {
                *typical = size;
            }
        }
        let sizes = sizes(scores, &self.typical);
        let (earlier, floor) = (self.explainers(self.channels.len() - 1).to_vec(), self.floor());
        let Some(channel) = self.channels.last_mut() else { return };
        let share = (sizes.len() as f64).recip();
        if is_first {
            self.variance = sum_of(&sizes, |size| size * size * share) - 1.0;
            channel.grid = Arc::new(refined(&channel.grid, points, sizes));
            channel.mass = if channel.grid.is_uniform() { 0.0 } else { 1.0 };
            return;
        }

        let mut unexplained = Vec::with_capacity(sizes.len());
        points.replay(channel.grid.edges.len(), 0..sizes.len() as u64, |batch| {
            channel.grid.apply(batch);
            let others = densities(&earlier, floor, batch);
            let samples = sizes[batch.start as usize..].iter().zip(others).zip(&*batch.weights);
            for ((size, other), weight) in samples {
                unexplained.push((size - EXPLAINED_BY_OTHERS * other * weight).max(0.0));
            }
        });
        channel.mass = sum_of(&unexplained, |excess| excess * share);
        channel.grid = Arc::new(refined(&channel.grid, points, unexplained));
    }

    /// Starts another grid at `origin`, unless one has failed there or there are enough.
    pub(crate) fn start_grid(&mut self, search: &Search, origin: Vec<f64>) -> bool {
        if self.channels.len() == MOST_GRIDS
            || self.channels.iter().any(|channel| channel.origin == origin)
        {
            return false;
        }
        let spacing = 2.0 * libm::pow(search.len() as f64, -1.0 / origin.len() as f64);
        let grid = Arc::new(around(&origin, spacing.min(WIDEST_START)));
        self.channels.push(Channel { grid, origin, mass: 0.0 });
        true
    }

    /// The grids that have learned anything, the heaviest first.
    pub(crate) fn fitted(&self) -> Fitted {
        let mut kept = Vec::from_iter(self.channels.iter().filter(|channel| channel.mass > 0.0));
        sort_by_key(&mut kept, |own| -own.mass);
        let grids = kept.into_iter().map(|channel| channel.grid.clone()).collect();
        Fitted { grids: Grids::new(grids, &self.typical), jumps: self.jumps.clone() }
    }
}

/// `floor` plus the sum of the channels' densities at each point of the batch.
pub(super) fn densities(channels: &[Channel], floor: f64, batch: &Batch) -> Vec<f64> {
    let (mut sums, mut sparseness) = (vec![floor; batch.len], vec![1.0; batch.len]);
    for channel in channels {
        channel.grid.thin(batch, 0, &mut sparseness);
        for (sum, sparseness) in sums.iter_mut().zip(&mut sparseness) {
            *sum += Grid::density(std::mem::replace(sparseness, 1.0));
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_pcg::Pcg64;

    use crate::Integral;

    /// The density of each trained grid at each of the peaks, which have these centres and heights.
    fn densities(peaks: &[(f64, f64)]) -> Vec<Vec<f64>> {
        let f = |x: [f64; 4]| {
            let distance = |centre: f64| x.iter().map(|x| (x - centre) * (x - centre)).sum::<f64>();
            peaks.iter().map(|&(centre, height)| height * (-50.0 * distance(centre)).exp()).sum()
        };
        let integral = Integral::over(f, [(-1.0, 1.0); 4]).unwrap();
        let map = integral.train(20_000, &mut Pcg64::seed_from_u64(1)).unwrap();
        let at_peaks = |grid: &super::Grid| {
            peaks.iter().map(|&(centre, _)| grid.density_at(&[centre; 4])).collect()
        };
        map.grids.iter().map(|grid| at_peaks(grid)).collect()
    }

    #[test]
    fn each_peak_gets_one_grid_and_the_heaviest_comes_first() {
        let peaks = [(0.0, 1.0), (0.6, 0.2), (-0.6, 0.04)];
        for count in 1..=3 {
            let densities = densities(&peaks[..count]);
            assert_eq!(densities.len(), count);
            for (grid, at_peaks) in densities.iter().enumerate() {
                let is_dense = at_peaks.iter().map(|&density| density > 100.0);
                assert!(is_dense.eq((0..count).map(|peak| peak == grid)), "{densities:?}");
            }
        }
    }
}
