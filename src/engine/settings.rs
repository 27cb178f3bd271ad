//! What a run was asked to do.

use crate::report::check_level;
use crate::{Error, Estimate};

/// Centuries of work. Larger budgets are cut to it, so that sample indices cannot overflow.
const LARGEST_BUDGET: u64 = 1 << 62;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Settings {
    pub seed: u64,
    pub budget: u64,
    pub tolerance: Option<Tolerance>,
    /// The index of this part of the run, and the number of parts.
    pub shard: (u64, u64),
}

impl Settings {
    /// `name` is what the caller calls the budget.
    pub(crate) fn new(name: &str, budget: u64, seed: u64) -> Result<Self, Error> {
        if budget == 0 {
            return Err(Error::invalid(name, budget, "there must be at least one sample"));
        }
        Ok(Self { seed, budget: budget.min(LARGEST_BUDGET), tolerance: None, shard: (0, 1) })
    }

    /// Whether these settings ask for more than a run gave that ended under the `earlier` ones,
    /// after this many evaluations.
    pub(crate) fn asks_more_than(&self, earlier: &Self, evaluations: u64) -> bool {
        let is_stricter = self.tolerance.zip(earlier.tolerance).is_some_and(|(new, old)| {
            !old.is_as_strict_as(&new) || new.min_evaluations > old.min_evaluations.max(evaluations)
        });
        is_stricter || self.budget > earlier.budget
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
    pub level: f64,
    pub min_evaluations: u64,
}

impl Tolerance {
    pub(crate) fn new(
        relative: Option<f64>,
        absolute: Option<f64>,
        level: f64,
        min_evaluations: u64,
    ) -> Result<Option<Self>, Error> {
        check_level(level)?;
        let checked = |name, tolerance: Option<f64>| match tolerance.unwrap_or(0.0) {
            valid @ 0.0.. => Ok(valid),
            invalid => Err(Error::invalid(name, invalid, "a tolerance must be zero or more")),
        };
        let tolerance = Self {
            relative: checked("rel_tol", relative)?,
            absolute: checked("abs_tol", absolute)?,
            level,
            min_evaluations: min_evaluations.min(LARGEST_BUDGET),
        };
        Ok(relative.or(absolute).map(|_| tolerance))
    }

    pub(crate) fn is_as_strict_as(&self, other: &Self) -> bool {
        self.relative <= other.relative
            && self.absolute <= other.absolute
            && self.level >= other.level
    }

    /// Whether both ends of the interval, as the user gets it, are near enough to the value.
    pub(super) fn is_met_by(&self, estimate: &Estimate) -> bool {
        let (value, allowed) = (estimate.value(), self.allowed(estimate.value().abs()));
        estimate.confidence_interval(self.level).is_ok_and(|interval| {
            let reaches = [value - interval.start(), interval.end() - value];
            reaches.iter().all(|&reach| reach.is_finite() && reach <= allowed)
        })
    }

    /// The half-width that is allowed around a value of this size.
    pub(crate) fn allowed(&self, size: f64) -> f64 {
        self.absolute.max(self.relative * size)
    }
}
