//! Training: a search with plain points, a first VEGAS grid, and one more grid for each feature
//! that the grids so far do not explain.
//!
//! A grid is a product over axes, so a second peak with a tenth of the integral gets a tenth of
//! each axis, and 10⁻ᵈ of the points. The grid then loses it for good. But the plain points that
//! touched even its far flank show more than the grid's density predicts. A new grid starts at the
//! worst of them, and learns only from what is unexplained, so it climbs to that peak.

use std::sync::Arc;

use super::isolated::Isolated;
use super::refinement::{around, effective_samples, refined};
use super::{Samples, mean_size};
use crate::batch::Batch;
use crate::points::PointSet;
use crate::simd::*;
use crate::stage::Stage;
use crate::transform::{Grid, Mixture, Transform};

/// A grid after the first learns from values above this many times what the others predict.
const LEFT_TO_OTHERS: f64 = 4.0;
/// A grid takes turns from the others, so it must remove this share of the first one's variance.
const WORTH_A_TURN: f64 = 0.25;
/// Replicates gain most on an even integrand, so a variance counts as at least this.
const LEAST_VARIANCE: f64 = 0.2;
/// A search is thin if its variance rests on fewer samples than this: a few for each of its grids.
const THIN: f64 = 24.0;
/// A first grid learns little from a search that is worth fewer equal samples than this. Grids that
/// start at those samples do better.
const FEW_HITS: f64 = 40.0;
/// In more axes than this, that holds only for a quarter as many.
const MOST_AXES_FOR_A_LOCAL_START: usize = 10;
/// A product over two peaks in three dimensions, or over more of either, has a relative variance
/// above this.
const POOR: f64 = 3.0;
/// An even search has a relative variance below this, and its largest few values are within this
/// factor of each other, which those near a singularity are not.
const EVEN: (f64, f64) = (1.5, 1.6);
const TOP: usize = 16;
/// A poor first grid is dropped once later ones hold this share of its mass.
const REPLACED: f64 = 0.8;
/// The largest values of a round, which count for no more than the next.
const STRAYS: usize = 2;
/// A lone grid explains values up to this many times the largest of its last round.
const HEADROOM: f64 = 1.5;
/// A flank below this share of the typical size is too far from its peak to climb in a few rounds.
const LEAST_BACKGROUND: f64 = 1e-7;
/// In a region, half of the hits and at least so many are within a factor of the largest: either pair
/// will do. Those on a flank span 300 decades.
const ALIKE_HITS: [(usize, f64); 2] = [(2, 1.1), (6, 1e3)];
const MOST_GRIDS: usize = 8;
/// In more axes than this, a point's neighbourhood is no smaller than the cube.
pub(super) const MOST_AXES_FOR_MORE_GRIDS: usize = 24;
/// A new grid reaches as far as the search's points are apart, up to a fifth of each axis.
const WIDEST_START: f64 = 0.4;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Training {
    /// The search's scores, a row for each output, until training ends.
    pub searched: Vec<Vec<f64>>,
    /// For each output, the mean size of the integrand on the cube, as far as the grids know it.
    pub typical: Vec<f64>,
    /// How many equal samples the search is worth.
    pub effective: f64,
    /// For each output, its median size in the search.
    pub backgrounds: Vec<f64>,
    /// For each output that is mostly zero, its typical size elsewhere; for the others, zero.
    pub jumps: Vec<f64>,
    /// The last is in training, until it is finished too.
    pub channels: Vec<Channel>,
    /// The relative variance of the first grid's scores.
    pub variance: f64,
    /// Whether the grids explain so much of what the search saw that they cannot do harm.
    pub covers_the_search: bool,
    /// Whether the search had so few hits that a pilot would have none.
    pub is_sparse: bool,
    /// Whether the search saw no zeros and no large values, so that a grid has little to flatten.
    pub is_even: bool,
    pub isolated: Vec<Isolated>,
    /// The largest size in the first grid's last round, but for strays.
    pub largest: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Channel {
    pub grid: Arc<Grid>,
    /// Where it started. Empty for the first.
    pub origin: Vec<f64>,
    /// What it adds to the mean size of each output. Empty if it is not worth sampling.
    pub masses: Vec<f64>,
}

impl Training {
    /// The grid in training.
    pub(crate) fn grid(&self) -> Option<&Arc<Grid>> {
        self.channels.last().map(|channel| &channel.grid)
    }

    pub(crate) fn searched_len(&self) -> u64 {
        self.searched.first().map_or(0, |row| row.len() as u64)
    }

    pub(crate) fn add_to_search(&mut self, samples: Samples) {
        self.searched.resize(samples.scores.len(), Vec::new());
        self.searched.iter_mut().zip(samples.scores).for_each(|(row, more)| row.extend(more));
        self.typical = self.searched.iter().map(|row| mean_size(row)).collect();
        self.jumps = self.searched.iter().map(|row| jump(row)).collect();
        self.effective = effective_samples(&self.sizes(&self.searched));
    }

    /// Whether the search is worth too few samples to start a grid on.
    pub(crate) fn is_search_sparse(&self) -> bool {
        self.effective < FEW_HITS
    }

    /// Whether the search's mass lies in a small part of the cube, or it found none.
    pub(crate) fn is_search_uneven(&self) -> bool {
        self.effective * (1.0 + POOR) < self.searched_len() as f64
    }

    /// Whether so few samples carry the search's variance that it may have missed more like them.
    pub(crate) fn is_search_thin(&self, axes: usize) -> bool {
        let squares: Vec<f64> = self.sizes(&self.searched).iter().map(|size| size * size).collect();
        axes <= MOST_AXES_FOR_MORE_GRIDS && effective_samples(&squares) < THIN
    }

    /// Starts the first grid, and returns whether more rounds can teach it anything.
    pub(crate) fn learn_from_search(
        &mut self,
        stage: &Stage,
        points: &dyn PointSet,
        axes: usize,
    ) -> bool {
        let searched = self.searched.clone();
        let samples = Samples { stage, points, axes, scores: &searched };
        self.backgrounds = searched
            .iter()
            .map(|row| median(row.iter().map(|score| score.abs()).collect()))
            .collect();
        let grid = Arc::new(Grid::uniform(axes));
        self.channels = vec![Channel { grid, origin: Vec::new(), masses: Vec::new() }];
        let effective = self.effective;
        if effective == 0.0 {
            // The rounds go on with the search.
            return true;
        }
        // A grid that starts at one point must still spread out over every axis that does not matter.
        let few_hits = if axes > MOST_AXES_FOR_A_LOCAL_START { FEW_HITS / 4.0 } else { FEW_HITS };
        self.is_sparse = effective < few_hits && axes <= MOST_AXES_FOR_MORE_GRIDS;
        if !self.is_sparse {
            self.learn_from_round(samples);
            self.is_even = self.variance < EVEN.0
                && count_near_top(&self.sizes(&searched), EVEN.1) >= TOP
                && self.backgrounds.iter().all(|&size| size > 0.0);
        }
        self.has_grids()
    }

    pub(crate) fn has_grids(&self) -> bool {
        self.channels.iter().any(|channel| !channel.masses.is_empty())
    }

    /// Whether the search met regions with sharp edges, and not the flanks of peaks that underflow.
    pub(crate) fn has_regions(&self) -> bool {
        let mut mostly_zero =
            self.searched.iter().zip(&self.jumps).filter(|(_, jump)| **jump > 0.0);
        mostly_zero.any(|(row, _)| {
            let sizes =
                Vec::from_iter(row.iter().map(|score| score.abs()).filter(|&size| size > 0.0));
            let least = |hits: usize| hits.max(sizes.len() / 2);
            ALIKE_HITS.iter().any(|&(hits, factor)| count_near_top(&sizes, factor) >= least(hits))
        })
    }

    /// Whether there are grids, which cannot do harm.
    pub(crate) fn is_safe(&self) -> bool {
        self.covers_the_search && self.has_grids()
    }

    /// Whether no grid before the one in training is worth sampling.
    pub(crate) fn is_on_its_main_grid(&self) -> bool {
        self.channels.iter().rev().skip(1).all(|channel| channel.masses.is_empty())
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
    pub(crate) fn learn_from_round(&mut self, samples: Samples) {
        let is_first = self.channels.len() == 1;
        for (typical, row) in self.typical.iter_mut().zip(samples.scores) {
            let size = mean_size(row);
            if size > 0.0 && (is_first || *typical == 0.0) {
                *typical = size;
            }
        }
        let sizes = self.sizes(samples.scores);
        let (earlier, floor) = (self.explainers(self.channels.len() - 1).to_vec(), self.floor());
        let Some(channel) = self.channels.last_mut() else { return };
        let share = (sizes.len() as f64).recip();
        if is_first {
            self.variance = sum_of(&sizes, |size| size * size * share) - 1.0;
            self.largest = largest_but_strays(&sizes);
            channel.grid = Arc::new(refined(&channel.grid, samples.points, sizes));
            channel.masses =
                if channel.grid.is_uniform() { Vec::new() } else { self.typical.clone() };
            return;
        }

        let (mut unexplained, mut saving) = (Vec::with_capacity(sizes.len()), 0.0);
        samples.points.replay(samples.axes, 0..sizes.len() as u64, |batch| {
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
        channel.masses =
            if is_worthwhile { samples.scores.iter().map(mass).collect() } else { Vec::new() };
        channel.grid = Arc::new(refined(&channel.grid, samples.points, unexplained));
    }

    /// The size of each sample's scores, where the typical one has 1.
    pub(super) fn sizes(&self, scores: &[Vec<f64>]) -> Vec<f64> {
        /// Squares of sizes are summed, and must not overflow.
        const LARGEST: f64 = 1e100;
        let seen = || scores.iter().zip(&self.typical).filter(|(_, typical)| **typical > 0.0);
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

    /// Ends the training of the last grid.
    pub(crate) fn finish_grid(&mut self) {
        if let [_, .., last] = &self.channels[..] {
            let counted = self.explainers(self.channels.len() - 1);
            let typical = self.typical.iter().enumerate().map(|(output, typical)| {
                let masses =
                    counted.iter().chain([last]).filter_map(|channel| channel.masses.get(output));
                typical.max(masses.sum())
            });
            self.typical = typical.collect();
        }
    }

    /// Starts another grid at `origin`, unless one has failed there or there are enough.
    pub(crate) fn start_grid(&mut self, origin: Vec<f64>) -> bool {
        if self.channels.len() == MOST_GRIDS
            || self.channels.iter().any(|channel| channel.origin == origin)
        {
            return false;
        }
        let spacing = 2.0 * libm::pow(self.searched_len() as f64, -1.0 / origin.len() as f64);
        let grid = Arc::new(around(&origin, spacing.min(WIDEST_START)));
        self.channels.push(Channel { grid, origin, masses: Vec::new() });
        true
    }

    /// The grids that are worth sampling, if any are.
    pub(crate) fn mixture(&self) -> Option<Mixture> {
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
        (!grids.is_empty()).then(|| Mixture::new(grids, &self.typical, explained))
    }
}

/// How many sizes are within a `factor` of the largest.
pub(super) fn count_near_top(sizes: &[f64], factor: f64) -> usize {
    vectorised!(_ => {
        // The bits of sizes are in their order, and integers vectorise.
        let least = f64::from_bits(sizes.iter().fold(0, |top, size| size.to_bits().max(top))) / factor;
        sizes.iter().filter(|&&size| size >= least).count()
    })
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

fn median(mut sizes: Vec<f64>) -> f64 {
    let middle = sizes.len() / 2;
    *sizes.select_nth_unstable_by_key(middle, |size| size.to_bits()).1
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
