//! From tallies to what the user reads: value, error bar, interval and caveat.

mod caveat;
mod display;
mod estimate;
mod estimates;
mod extremes;
mod interval;
mod logarithm;
mod scatter;
mod segment;
mod student;
mod summary;

pub use caveat::Caveat;
pub use estimate::{Estimate, Status};
pub use estimates::Estimates;
#[cfg(feature = "serde")]
pub(crate) use interval::Interval;
pub(crate) use interval::check_level;
pub(crate) use segment::{Doubt, Remainder, Segment};
pub use summary::Summary;
pub(crate) use summary::{AGREEMENT, Reading};
