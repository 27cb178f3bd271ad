//! From tallies to what the user reads: value, error bar, interval and caveat.

mod bins;
mod caveat;
mod correlations;
mod display;
mod estimate;
mod estimate_vec;
mod estimates;
mod extremes;
mod histogram;
mod interval;
mod logarithm;
mod scatter;
mod segment;
mod student;
mod summary;

pub use caveat::Caveat;
#[cfg(feature = "serde")]
pub(crate) use correlations::Correlations;
pub use estimate::{Estimate, Status};
pub use estimate_vec::EstimateVec;
pub use estimates::Estimates;
pub use histogram::Histogram;
#[cfg(feature = "serde")]
pub(crate) use interval::Interval;
pub(crate) use interval::check_level;
pub(crate) use scatter::LEAST_TO_GROUP;
pub(crate) use segment::{Doubt, Remainder, Segment};
pub use summary::Summary;
pub(crate) use summary::{AGREEMENT, Reading};
