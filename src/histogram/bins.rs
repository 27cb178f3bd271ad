//! The sums of a histogram: one for each bin in each replicate.

use std::sync::Arc;

use crate::simd::LANES;

/// A block has far fewer samples than a fine histogram has sums. So scores are kept pending until they
/// are as numerous as the sums, and the cost of a sample does not grow with the number of bins.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Bins {
    pub bins: usize,
    pub replicates: usize,
    /// One row of bins for each replicate. Empty while all scores are pending.
    pub sums: Vec<f64>,
    /// The size of each bin's largest score. Empty likewise.
    pub largest: Vec<f64>,
    pub pending: Vec<Arc<Pending>>,
}

/// The scores of one block, which starts with the first replicate, and their bins.
#[derive(Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Pending {
    pub scores: Vec<f64>,
    pub bins: Vec<u32>,
    /// For each round or for none, as [`Transform::jumps`](crate::engine::Transform::jumps) gives.
    pub jumps: Vec<[f64; LANES]>,
}

impl Bins {
    /// There must be at least one replicate.
    pub(crate) fn of(block: Pending, bins: usize, replicates: usize) -> Self {
        Self {
            bins,
            replicates,
            sums: Vec::new(),
            largest: Vec::new(),
            pending: vec![Arc::new(block)],
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.pending.extend_from_slice(&other.pending);
        let pending: usize = self.pending.iter().map(|block| block.bins.len()).sum();
        if pending >= self.bins * self.replicates || !other.sums.is_empty() {
            self.settle();
        }
        self.sums.iter_mut().zip(&other.sums).for_each(|(own, other)| *own += other);
        self.largest.iter_mut().zip(&other.largest).for_each(|(own, other)| *own = own.max(*other));
    }

    /// Adds the pending scores to the sums.
    pub(crate) fn settle(&mut self) {
        self.sums.resize(self.bins * self.replicates, 0.0);
        self.largest.resize(self.bins, 0.0);
        let largest = &mut self.largest[..];
        for block in self.pending.drain(..) {
            let mut replicate = 0;
            let mut add = |scores: &[f64], bins: &[u32]| {
                let sums = &mut self.sums[replicate * largest.len()..][..largest.len()];
                for (&score, &bin) in scores.iter().zip(bins) {
                    sums[bin as usize] += score;
                    if score.abs() > largest[bin as usize] {
                        largest[bin as usize] = score.abs();
                    }
                }
                replicate = if replicate + 1 < self.replicates { replicate + 1 } else { 0 };
            };
            let (scores, bins) =
                (block.scores.as_chunks::<LANES>(), block.bins.as_chunks::<LANES>());
            scores.0.iter().zip(bins.0).for_each(|(scores, bins)| add(scores, bins));
            add(scores.1, bins.1);
            let rounds = scores.0.chunks(self.replicates).zip(bins.0.chunks(self.replicates));
            for ((scores, bins), jumps) in rounds.zip(&block.jumps) {
                // All replicates cover the same strata in a round, so the first shows whether an edge is among them.
                if *jumps != [0.0; LANES] || bins[0] != [bins[0][0]; LANES] {
                    borrow_from_neighbours(scores, bins, jumps, largest);
                }
            }
        }
    }

    /// As [`Sums::renumber`](crate::accumulate::Sums::renumber).
    pub(crate) fn renumber(&mut self, first: usize, total: usize) {
        self.settle();
        self.replicates = total;
        self.sums.resize(total * self.bins, 0.0);
        self.sums.rotate_right(first * self.bins);
    }
}

/// In one dimension the weights jump between cells, and a bin's samples may all lie on the lighter side.
/// So the scores in the neighbouring strata count towards its largest score.
fn borrow_from_neighbours(
    round: &[[f64; LANES]],
    bins: &[[u32; LANES]],
    jumps: &[f64; LANES],
    largest: &mut [f64],
) {
    let larger = |a: f64, b: f64| if a > b { a } else { b };
    let mut strata = [0.0; LANES + 2];
    for scores in round {
        strata[1..]
            .iter_mut()
            .zip(scores)
            .for_each(|(most, score)| *most = larger(score.abs(), *most));
    }
    let beside: [f64; LANES] =
        std::array::from_fn(|place| larger(larger(strata[place], strata[place + 2]), jumps[place]));
    for (scores, bins) in round.iter().zip(bins) {
        for ((&score, &bin), &beside) in scores.iter().zip(bins).zip(&beside) {
            let own = &mut largest[bin as usize];
            *own = larger(if score == 0.0 { 0.0 } else { beside }, *own);
        }
    }
}
