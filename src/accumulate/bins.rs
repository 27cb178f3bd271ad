//! The sums of a histogram: one for each bin in each replicate.

use std::sync::Arc;

use super::Edges;
use crate::simd::LANES;

/// A block has far fewer samples than a fine histogram has sums. So scores stay loose until they are as
/// numerous, and the cost of a sample does not grow with the bins.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Bins {
    pub bins: usize,
    pub replicates: usize,
    /// Those of each replicate in turn. Empty while all scores are loose.
    pub sums: Vec<f64>,
    /// The size of each bin's largest score. Empty likewise.
    pub largest: Vec<f64>,
    pub loose: Vec<Arc<Loose>>,
}

/// The scores of one block, and their bins.
#[derive(Debug, PartialEq)]
pub(crate) struct Loose {
    pub scores: Vec<f64>,
    pub bins: Vec<u32>,
}

impl Bins {
    /// Tallies a block, which starts with the first of at least one replicate.
    pub(crate) fn of(
        scores: &[f64],
        observables: &[f64],
        edges: &Edges,
        replicates: usize,
    ) -> Self {
        let loose =
            vec![Arc::new(Loose { scores: scores.to_vec(), bins: edges.locate(observables) })];
        Self { bins: edges.bins(), replicates, sums: Vec::new(), largest: Vec::new(), loose }
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.loose.extend_from_slice(&other.loose);
        let loose: usize = self.loose.iter().map(|block| block.bins.len()).sum();
        if loose >= self.bins * self.replicates || !other.sums.is_empty() {
            self.settle();
        }
        self.sums.iter_mut().zip(&other.sums).for_each(|(own, other)| *own += other);
        self.largest.iter_mut().zip(&other.largest).for_each(|(own, other)| *own = own.max(*other));
    }

    /// Adds the loose scores to the sums.
    pub(crate) fn settle(&mut self) {
        self.sums.resize(self.bins * self.replicates, 0.0);
        self.largest.resize(self.bins, 0.0);
        let largest = &mut self.largest[..];
        for block in self.loose.drain(..) {
            let (mut rows, width) = (0, largest.len());
            let mut add = |scores: &[f64], bins: &[u32]| {
                let sums = &mut self.sums[rows..][..width];
                for (&score, &bin) in scores.iter().zip(bins) {
                    sums[bin as usize] += score;
                    if score.abs() > largest[bin as usize] {
                        largest[bin as usize] = score.abs();
                    }
                }
                rows = if rows + width < self.sums.len() { rows + width } else { 0 };
            };
            let (scores, bins) =
                (block.scores.as_chunks::<LANES>(), block.bins.as_chunks::<LANES>());
            scores.0.iter().zip(bins.0).for_each(|(scores, bins)| add(scores, bins));
            add(scores.1, bins.1);
        }
    }

    /// As [`Sums::renumber`](super::Sums::renumber).
    pub(super) fn renumber(&mut self, first: usize, total: usize) {
        self.settle();
        self.replicates = total;
        self.sums.resize(total * self.bins, 0.0);
        self.sums.rotate_right(first * self.bins);
    }
}
