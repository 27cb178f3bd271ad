//! When a run is accurate enough, and when to look again.

use crate::report::{Summary, check_level};
use crate::sampler::Design;
use crate::{Error, Estimate};

/// Fewer samples than this say too little about their variance to stop on.
const FIRST_CHECK: u64 = 256;

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Tolerance {
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub relative: f64,
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub absolute: f64,
    #[cfg_attr(feature = "serde", serde(with = "crate::bits"))]
    pub level: f64,
}

impl Tolerance {
    pub(crate) fn new(
        relative: Option<f64>,
        absolute: Option<f64>,
        level: f64,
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
        };
        Ok(relative.or(absolute).map(|_| tolerance))
    }

    pub(crate) fn is_as_strict_as(&self, other: &Self) -> bool {
        self.relative <= other.relative
            && self.absolute <= other.absolute
            && self.level >= other.level
    }

    /// The worst output's half-width, as a multiple of what is allowed. A caveat makes it infinite.
    pub(super) fn excess(&self, summary: &Summary) -> f64 {
        let excess = |estimate: &Estimate| {
            let allowed = self.absolute.max(self.relative * estimate.value().abs());
            match (estimate.caveat(), estimate.half_width(self.level)) {
                (Some(_), _) => f64::INFINITY,
                (None, 0.0) => 0.0,
                (None, half_width) => (half_width / allowed).min(1e9),
            }
        };
        summary.estimates.iter().map(excess).fold(0.0, f64::max)
    }
}

/// The sample count at which to check next. It depends on the samples alone, so that every
/// number of threads stops at the same one.
pub(super) fn next_check(design: &Design, count: u64, excess: f64) -> u64 {
    let replicates = design.replicates as u64;
    if replicates > 1 {
        // A net is only at its best after a power of two points.
        return (count / replicates + 1).next_power_of_two().max(32) * replicates;
    }
    // Theory asks for excess² times the samples. Going halfway there, on a log scale, needs few
    // checks and seldom overshoots.
    let growth = if excess.is_finite() { excess.clamp(1.04, 8.0) } else { 1.25 };
    ((count as f64 * growth) as u64).max(FIRST_CHECK)
}
