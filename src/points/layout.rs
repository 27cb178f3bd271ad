//! Which replicate, and which point of its sequence, each sample is.
//!
//! Samples are dealt to the replicates eight at a time, and one vector each makes a round. All replicates
//! then grow together, and each vector of samples belongs to just one.

use std::ops::Range;

use super::derive_key;
use crate::simd::LANES;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Layout {
    /// Empty when the samples are not replicated.
    pub replicates: Range<usize>,
    /// The points that each of these replicates has had in earlier passes.
    pub first_point: u64,
    /// Rounds go to the parts of a mixture in this cycle, and each part walks through the sequence
    /// at its own pace. Empty when there is just one part.
    pub slots: Vec<usize>,
}

/// The stretch of one round that lies in a batch.
pub(crate) struct Round {
    pub index: u64,
    /// Counted from the layout's first.
    pub first_replicate: usize,
    pub vectors: Range<usize>,
}

impl Layout {
    pub(crate) const SINGLE: Self = Self { replicates: 0..0, first_point: 0, slots: Vec::new() };

    /// The vectors in a round.
    pub(crate) fn width(&self) -> usize {
        self.replicates.len().max(1)
    }

    /// The rounds in `count` vectors from sample `first`, a multiple of eight.
    #[inline(always)]
    pub(crate) fn rounds(&self, first: u64, count: usize) -> impl Iterator<Item = Round> + use<> {
        let (vector, width) = (first / LANES as u64, self.width());
        let mut index = self.first_point / LANES as u64 + vector / width as u64;
        let (mut first_replicate, mut done) = ((vector % width as u64) as usize, 0);
        std::iter::from_fn(move || {
            let vectors = done..count.min(done + width - first_replicate);
            let round = Round { index, first_replicate, vectors: vectors.clone() };
            (index, first_replicate, done) = (index + 1, 0, vectors.end);
            (!vectors.is_empty()).then_some(round)
        })
    }

    /// The part of the mixture that has this round.
    pub(crate) fn part(&self, round: u64) -> usize {
        round.checked_rem(self.slots.len() as u64).map_or(0, |slot| self.slots[slot as usize])
    }

    /// The index in the sequence of the first point of this round.
    #[inline]
    pub(super) fn first_index(&self, round: u64) -> u64 {
        let Some(slot) = round.checked_rem(self.slots.len() as u64) else {
            return round * LANES as u64;
        };
        let own = self.slots[slot as usize];
        let filled = |slots: &[usize]| slots.iter().filter(|&&part| part == own).count() as u64;
        let cycles = round / self.slots.len() as u64;
        (cycles * filled(&self.slots) + filled(&self.slots[..slot as usize])) * LANES as u64
    }

    /// A key of its own for each pass, for numbers that are keyed by a sample's index in it.
    pub(crate) fn pass_key(&self, key: u64) -> u64 {
        derive_key(derive_key(key, self.first_point), self.replicates.start as u64)
    }

    /// How many of the first `count` samples fall to each replicate.
    #[inline(always)]
    pub(crate) fn counts(count: u64, replicates: usize) -> impl Iterator<Item = u64> {
        let (lanes, round) = (LANES as u64, (LANES * replicates.max(1)) as u64);
        let (each, rest) = (count / round * lanes, count % round);
        (0..replicates as u64)
            .map(move |replicate| each + rest.saturating_sub(replicate * lanes).min(lanes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_a_mixture_walks_the_whole_sequence_in_order() {
        let layout = Layout { replicates: 0..3, first_point: 0, slots: vec![0, 1, 0, 2, 0, 1] };
        for (part, rounds) in [(0, 15), (1, 10), (2, 5)] {
            let own = (0..30).filter(|&round| layout.part(round) == part);
            assert!(
                own.map(|round| layout.first_index(round)).eq((0..rounds).map(|vector| 8 * vector))
            );
        }
    }

    #[test]
    fn rounds_tile_a_batch_and_agree_with_the_counts() {
        let layout = Layout { replicates: 2..7, first_point: 64, slots: Vec::new() };
        let rounds: Vec<_> =
            layout.rounds(24, 9).map(|at| (at.index, at.first_replicate, at.vectors)).collect();
        assert_eq!(rounds, [(8, 3, 0..2), (9, 0, 2..7), (10, 0, 7..9)]);
        assert!(Layout::counts(93, 5).eq([24, 21, 16, 16, 16]));
    }
}
