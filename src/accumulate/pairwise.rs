//! Pairwise reduction: merging in a fixed order.
//!
//! Floating-point addition is not associative, so blocks merge along one binary tree over their
//! indices. Any run of blocks reduces to a few complete subtrees, whichever thread, process or
//! resumed run computed it, and these join to the same bits.

use super::Tally;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Pairwise {
    /// The index of the first sample.
    pub start: u64,
    /// The index after the last sample.
    pub end: u64,
    /// The complete subtrees, in order.
    pub trees: Vec<Tally>,
}

impl Pairwise {
    pub(crate) fn starting_at(start: u64) -> Self {
        Self { start, end: start, trees: Vec::new() }
    }

    /// Adds the next block, or the next complete subtree.
    pub(crate) fn push(&mut self, mut tree: Tally) {
        self.end += tree.count();
        // A tree joins an equal one before it if it is the second of an aligned pair.
        while let Some(mut sibling) = self.trees.pop_if(|last| {
            last.count() == tree.count() && self.end & (1 << tree.count().trailing_zeros()) == 0
        }) {
            sibling.absorb(&tree);
            tree = sibling;
        }
        self.trees.push(tree);
    }

    pub(crate) fn append(&mut self, next: Self) {
        if self.trees.is_empty() {
            (self.end, self.trees) = (next.end, next.trees);
        } else {
            next.trees.into_iter().for_each(|tree| self.push(tree));
        }
    }

    /// The tally of every tree, then of `rest`.
    pub(crate) fn total(&self, rest: Option<Tally>) -> Option<Tally> {
        self.trees.iter().rev().fold(rest, |later, tree| match later {
            Some(mut later) => {
                later.absorb(tree);
                Some(later)
            }
            None => Some(tree.clone()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::Sums;
    use super::*;

    const BLOCK: u64 = 24;

    fn reduced(blocks: std::ops::Range<u64>) -> Pairwise {
        let mut reduction = Pairwise::starting_at(blocks.start * BLOCK);
        for first in blocks.map(|block| block * BLOCK) {
            let scores: Vec<f64> = (first..first + BLOCK).map(|at| (at as f64).sqrt()).collect();
            reduction.push(Tally::Sums(Sums::of(&[&scores], 3, first, &[], &[], true).unwrap()));
        }
        reduction
    }

    #[test]
    fn any_split_joins_to_the_same_trees() {
        let whole = reduced(0..45);
        assert!(whole.trees.iter().map(|tree| tree.count() / BLOCK).eq([32, 8, 4, 1]));
        for (first, second) in (0..=45).flat_map(|second| (0..=second).map(move |at| (at, second)))
        {
            let mut joined = reduced(0..first);
            joined.append(reduced(first..second));
            joined.append(reduced(second..45));
            assert_eq!(joined, whole);
        }
    }
}
