//! Training: a search with plain points, a first VEGAS grid, and one more grid for each feature
//! that the grids so far do not explain.
//!
//! A grid is a product over axes, so a second peak with a tenth of the integral gets a tenth of
//! each axis, and 10⁻ᵈ of the points. The grid then loses it for good. But the plain points that
//! touched even its far flank show more than the grid's density predicts. A new grid starts at the
//! worst of them, and learns only from what is unexplained, so it climbs to that peak.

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
/// A round needs a sample for every other bin to learn anything,
pub(super) const SHORTEST_ROUND: u64 = BINS as u64 / 2;
/// and does well with four to a bin.
pub(super) const FULL_ROUND: u64 = 4 * BINS as u64;
/// Past this many samples for every eight axes, a longer round no longer improves a grid.
const LONGEST_ROUND: u64 = 8_192;
/// A set-up of this many evaluations has room for ten of the shortest rounds and a search.
pub(super) const LEAST_TRAINING: u64 = 500;
/// A grid after the first learns from values above this many times what the others predict.
const LEFT_TO_OTHERS: f64 = 4.0;
/// A grid takes turns from the others, so it must remove this share of the first one's variance.
const WORTH_A_TURN: f64 = 0.25;
/// Replicates gain most on an even integrand, so a variance counts as at least this.
const LEAST_VARIANCE: f64 = 0.2;
/// A grid that starts at one point must still spread out over every axis that does not matter. In more axes
/// than this, a search must have a quarter as many hits for that to pay.
const MOST_AXES_FOR_A_LOCAL_START: usize = 10;
/// An even search has a relative variance below this.
const EVEN_VARIANCE: f64 = 1.5;
/// And so many of its largest values lie within `EVEN_TOP` of each other, which those near a singularity do not.
const TOP: usize = 16;
const EVEN_TOP: f64 = 1.6;
/// A poor first grid is dropped once later ones hold this share of its mass.
const REPLACED: f64 = 0.8;
/// The largest values of a round, which count for no more than the next.
const STRAYS: usize = 2;
/// A lone grid explains values up to this many times the largest of its last round.
const HEADROOM: f64 = 1.5;
/// A flank below this share of the typical size is too far from its peak to climb in a few rounds.
const LEAST_BACKGROUND: f64 = 1e-7;
const MOST_GRIDS: usize = 8;
/// In more axes than this, a point's neighbourhood is no smaller than the cube.
pub(crate) const MOST_AXES_FOR_MORE_GRIDS: usize = 24;
/// A new grid reaches as far as the search's points are apart, up to a fifth of each axis.
const WIDEST_START: f64 = 0.4;

pub(crate) struct Training {
    /// For each output, the mean size of the integrand on the cube, as far as the grids know it.
    pub(super) typical: Vec<f64>,
    /// For each output, its median size in the search.
    backgrounds: Vec<f64>,
    jumps: Vec<f64>,
    /// The last is in training.
    pub(super) channels: Vec<Channel>,
    /// The relative variance of the first grid's scores.
    variance: f64,
    /// The largest size in the first grid's last round, but for strays.
    largest: f64,
    /// Whether the grids explain so much of what the search saw that they cannot do harm.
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
    /// What it adds to the mean size of each output. Empty if it is not worth sampling.
    pub masses: Vec<f64>,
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
    let most = LONGEST_ROUND * floor_power_of_two(set_up.problem.axes.len() as u64 / 8).min(4);
    let len = set_up.held((set_up.budget / STAGE_PARTS).clamp(least, most));
    // With fewer points than axes, some axes of a sequence are copies of others, and mislead.
    (len >= (set_up.axes() as u64).max(SHORTEST_ROUND)).then_some(len)
}

impl Training {
    /// Starts the first grid, with the search as its first round.
    pub(crate) fn new(search: &Search, axes: usize) -> Self {
        let sizes = |row: &Vec<f64>| row.iter().map(|score| score.abs()).collect();
        let grid = Arc::new(Grid::uniform(axes));
        let few_hits = if axes > MOST_AXES_FOR_A_LOCAL_START { FEW_HITS / 4.0 } else { FEW_HITS };
        let mut training = Self {
            typical: search.typical.clone(),
            backgrounds: search.scores.iter().map(|row| median(sizes(row))).collect(),
            jumps: search.jumps.clone(),
            channels: vec![Channel { grid, origin: Vec::new(), masses: Vec::new() }],
            variance: 0.0,
            largest: 0.0,
            covers_the_search: false,
            is_sparse: (f64::MIN_POSITIVE..few_hits).contains(&search.effective)
                && axes <= MOST_AXES_FOR_MORE_GRIDS,
            is_even: false,
        };
        if search.effective > 0.0 && !training.is_sparse {
            training.learn(&*search.points, &search.scores);
            training.is_even = training.variance < EVEN_VARIANCE
                && count_near_top(&search.sizes, EVEN_TOP) >= TOP
                && training.backgrounds.iter().all(|&size| size > 0.0);
        }
        training
    }

    /// The samples in a round of the next grid. Once there is one, another has one feature to learn, and
    /// starts near it.
    pub(crate) fn next_round_len(&self, set_up: &SetUp) -> u64 {
        let first = round_len(set_up).unwrap_or(0);
        let least =
            floor_power_of_two(set_up.budget / (2 * STAGE_PARTS)).clamp(FULL_ROUND / 2, FULL_ROUND);
        if self.has_grids() { (first / 4).max(first.min(least)) } else { first }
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
        if let [_, .., last] = &self.channels[..] {
            let counted = self.explainers(self.channels.len() - 1);
            let typical = self.typical.iter().enumerate().map(|(output, typical)| {
                let masses =
                    counted.iter().chain([last]).filter_map(|channel| channel.masses.get(output));
                typical.max(masses.sum())
            });
            self.typical = typical.collect();
        }
        Ok(())
    }

    pub(crate) fn has_grids(&self) -> bool {
        self.channels.iter().any(|channel| !channel.masses.is_empty())
    }

    /// Whether there are grids, which cannot do harm.
    pub(crate) fn is_safe(&self) -> bool {
        self.covers_the_search && self.has_grids()
    }

    /// Whether the first grid's scores are so uneven that it must span several features.
    pub(crate) fn is_first_poor(&self) -> bool {
        self.variance > POOR
    }

    /// Those of the first `count` grids that explain anything.
    pub(super) fn explainers(&self, count: usize) -> &[Channel] {
        let has_first = !self.is_first_poor() && !self.channels[0].masses.is_empty();
        &self.channels[usize::from(!has_first).min(count)..count]
    }

    /// What counts as explained everywhere: the background, unless the first grid stands for it.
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
            self.largest = largest_but_strays(&sizes);
            channel.grid = Arc::new(refined(&channel.grid, points, sizes));
            channel.masses =
                if channel.grid.is_uniform() { Vec::new() } else { self.typical.clone() };
            return;
        }

        let (mut unexplained, mut saving) = (Vec::with_capacity(sizes.len()), 0.0);
        points.replay(channel.grid.edges.len(), 0..sizes.len() as u64, |batch| {
            channel.grid.apply(batch);
            let others = densities(&earlier, floor, batch);
            for ((size, other), weight) in
                sizes[batch.start as usize..].iter().zip(others).zip(&*batch.weights)
            {
                let excess = (size - LEFT_TO_OTHERS * other * weight).max(0.0);
                // What this would add to the mean square of the scores, without this grid.
                saving +=
                    excess * size * share / (weight * (1.0 + other) / 2.0).max(f64::MIN_POSITIVE);
                unexplained.push(excess);
            }
        });
        // A stray point on another feature could outweigh all that this grid has found.
        let most = largest_but_strays(&unexplained);
        let mass = |row: &Vec<f64>| {
            let samples = row
                .iter()
                .zip(unexplained.iter().zip(&sizes))
                .filter(|(_, (excess, _))| **excess > 0.0);
            samples
                .map(|(score, (excess, size))| score.abs() * share * (excess.min(most) / size))
                .sum()
        };
        let is_worthwhile = saving > WORTH_A_TURN * self.variance.clamp(LEAST_VARIANCE, POOR);
        channel.masses = if is_worthwhile { scores.iter().map(mass).collect() } else { Vec::new() };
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
        self.channels.push(Channel { grid, origin, masses: Vec::new() });
        true
    }

    /// The grids that are worth sampling.
    pub(crate) fn fitted(&self) -> Fitted {
        let weight = |channel: &Channel| {
            let shares =
                channel.masses.iter().zip(&self.typical).map(|(mass, typical)| mass / typical);
            shares.filter(|share| share.is_finite()).sum::<f64>()
        };
        let mut kept: Vec<_> =
            self.channels.iter().filter(|channel| !channel.masses.is_empty()).collect();
        let later: f64 = self.channels.iter().skip(1).map(weight).sum();
        if self.is_first_poor() && later > REPLACED * weight(&self.channels[0]) {
            kept.retain(|channel| !channel.origin.is_empty());
        }
        kept.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let grids: Vec<_> = kept.into_iter().map(|channel| channel.grid.clone()).collect();
        let is_lone =
            self.typical.len() == 1 && grids.len() == 1 && !self.channels[0].masses.is_empty();
        let explained = if is_lone { HEADROOM * self.largest } else { f64::INFINITY };
        Fitted { grids: Grids::new(grids, &self.typical, explained), jumps: self.jumps.clone() }
    }
}

fn largest_but_strays(sizes: &[f64]) -> f64 {
    let mut top = [0.0; STRAYS + 1];
    for mut size in sizes.iter().copied() {
        if size > top[STRAYS] {
            top.iter_mut().for_each(|own| (*own, size) = (size.max(*own), size.min(*own)));
        }
    }
    top[STRAYS]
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
