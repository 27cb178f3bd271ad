//! Merging in a fixed order.
//!
//! Floating-point addition is not associative, so blocks merge along one binary tree over their
//! indices. Any run of blocks reduces to a few complete subtrees, whichever thread, process or
//! resumed run computed it, and these join to the same bits.

use super::Tally;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Forest {
    /// The index of the first sample.
    pub start: u64,
    /// The index after the last sample.
    pub end: u64,
    /// The complete subtrees, in order.
    pub trees: Vec<Tally>,
}

impl Forest {
    pub(crate) fn starting_at(start: u64) -> Self {
        Self { start, end: start, trees: Vec::new() }
    }

    /// Adds the next block, or the next complete subtree.
    pub(crate) fn push(&mut self, mut tree: Tally) {
        self.end += tree.count;
        // A tree joins an equal one before it if it is the second of an aligned pair.
        while let Some(mut sibling) = self.trees.pop_if(|last| {
            last.count == tree.count && self.end & (1 << tree.count.trailing_zeros()) == 0
        }) {
            sibling.absorb(&tree);
            tree = sibling;
        }
        self.trees.push(tree);
    }

    pub(crate) fn append(&mut self, next: Self) {
        next.trees.into_iter().for_each(|tree| self.push(tree));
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

    /// Whether a run with this shape could have grown it.
    pub(crate) fn is_possible(&self, block_len: u64, outputs: usize, replicates: usize) -> bool {
        let end = self.trees.iter().try_fold(self.start, |start, tree| {
            let blocks = tree.count / block_len;
            let fits = blocks.is_power_of_two()
                && tree.is_possible(blocks * block_len, outputs, replicates)
                && start.is_multiple_of(tree.count);
            start.checked_add(tree.count).filter(|_| fits)
        });
        self.start.is_multiple_of(block_len) && end == Some(self.end)
    }
}
