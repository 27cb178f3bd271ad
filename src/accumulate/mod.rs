//! Accumulators: summaries of scores that can be merged.

mod lanes;
mod moments;
mod pairwise;
mod sums;
mod tail;

pub(crate) use lanes::Lanes;
pub(crate) use moments::Moments;
pub(crate) use pairwise::Pairwise;
pub(crate) use sums::{Sums, pairs};
pub(crate) use tail::Tail;

/// What is kept of some samples.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Tally {
    Hits(Hits),
    Sums(Sums),
}

/// A count of darts.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Hits {
    pub darts: u64,
    /// How many scored 1, and how many −1. `None` if no dart could.
    pub scored: [Option<u64>; 2],
}

impl Hits {
    /// Counts scores of 1, 0 and −1. `signs` says whether 1, and whether −1, is possible.
    pub(crate) fn of(scores: &[f64], signs: [bool; 2]) -> Self {
        let count = |score: f64| scores.iter().filter(|&&own| own == score).count() as u64;
        Self {
            darts: scores.len() as u64,
            scored: [signs[0].then(|| count(1.0)), signs[1].then(|| count(-1.0))],
        }
    }
}

impl Tally {
    pub(crate) fn count(&self) -> u64 {
        match self {
            Self::Hits(hits) => hits.darts,
            Self::Sums(sums) => sums.count,
        }
    }

    /// Adds a tally of the same kind and shape.
    pub(crate) fn absorb(&mut self, other: &Self) {
        match (self, other) {
            (Self::Sums(own), Self::Sums(other)) => own.absorb(other),
            (Self::Hits(own), Self::Hits(other)) => {
                own.darts += other.darts;
                for (own, other) in own.scored.iter_mut().zip(other.scored) {
                    *own = own.zip(other).map(|(own, other)| own + other);
                }
            }
            _ => unreachable!("one estimator gives one kind of tally"),
        }
    }
}
