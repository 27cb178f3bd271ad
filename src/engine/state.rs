//! How far a run has got, in two forms: the state from which the same sampling goes on, and the
//! results that outlive any change to it.

use super::{Accumulation, Schedule, Settings, Stopping};
use crate::accumulate::Tally;
use crate::report::Segment;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct State {
    pub schedule: Schedule,
    /// The tally of the measurement's earlier passes.
    pub passes: Option<Tally>,
    pub accumulation: Accumulation,
    pub stopping: Stopping,
    /// Present if the run took over from another revision of the sampling.
    pub takeover: Option<Takeover>,
}

impl State {
    /// The count of evaluations at which the run ends.
    pub(super) fn budget(&self, settings: &Settings) -> u64 {
        self.takeover.map_or(settings.budget, |takeover| takeover.end)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Takeover {
    /// How many of the results' segments it inherited.
    pub segments: usize,
    /// As in [`Results`].
    pub repeated: u64,
    pub stopped_early: bool,
    /// The count of evaluations at which it ends. A shard gets there on fresh points of its own.
    pub end: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Results {
    pub evaluations: u64,
    /// Those of the evaluations that every shard makes, and that a merge counts once.
    pub repeated: u64,
    /// The evaluations that this run or shard has yet to make: none once it has ended.
    pub remaining: u64,
    /// Whether it chose its moment to end, which its error bar allows for.
    pub stopped_early: bool,
    pub segments: Vec<Segment>,
    /// As in [`Evidence`](crate::adapt::Evidence).
    pub bounds: Vec<[f64; 2]>,
}
