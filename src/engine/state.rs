//! How far a run has got, in two forms: the state from which the same sampling goes on, and the
//! results that outlive any change to it.

use super::{Accumulation, Measurement, Pipeline, Settings, Stage, Stopping};
use crate::accumulate::Tally;
use crate::auto;
use crate::batch::CallerWords;
use crate::points::derive_key;
use crate::problem::Problem;
use crate::report::Segment;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct State {
    pub set_up: auto::State,
    /// The evaluations before those of the accumulation.
    pub spent: u64,
    /// There is none while the set-up is under way.
    pub measurement: Option<Measurement>,
    /// The tally of the measurement's earlier passes.
    pub passes: Option<Tally>,
    pub accumulation: Accumulation,
    pub stopping: Stopping,
    /// Present if the run took over from another revision of the sampling.
    pub takeover: Option<Takeover>,
}

/// So many groups of independent points give their error to an eighth, and fill a usual block.
const GROUPS: usize = 32;

impl State {
    /// That of the measurement's current pass.
    pub(super) fn pipeline<'p>(
        &self,
        problem: &'p Problem,
        settings: &Settings,
        caller: Option<CallerWords>,
    ) -> Option<Pipeline<'p>> {
        let measurement = self.measurement.as_ref()?;
        let &Measurement { start, planned_points, first_point, ref pass, .. } = measurement;
        let (plan, key) =
            (self.set_up.plan(problem, planned_points)?, derive_key(self.set_up.key, start));
        let mut stage = if measurement.replicates == 0 {
            let mut stage = Stage::single(plan, key, self.budget(settings) - self.spent);
            stage.layout.replicates.end = if problem.is_grouped() { GROUPS } else { 0 };
            stage
        } else {
            let first =
                Stage::replicated(plan, key, pass.clone(), planned_points, self.set_up.budget);
            Stage { len: measurement.len(), ..first }
        };
        (stage.is_measurement, stage.layout.first_point) = (true, first_point);
        Some(Pipeline::new(problem, stage, caller))
    }

    /// The count of evaluations at which the run ends.
    pub(super) fn budget(&self, settings: &Settings) -> u64 {
        self.takeover.map_or(settings.budget, |takeover| takeover.end)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
    /// As in [`Evidence`](crate::set_up::Evidence).
    pub bounds: Vec<[f64; 2]>,
}
