//! From tallies to what the user reads: value, error bar, interval and caveat.

mod caveat;
mod correlations;
mod display;
mod error_budget;
mod estimate;
mod estimate_vec;
mod estimates;
mod extremes;
mod interval;
mod scatter;
mod segment;
mod student;
mod summary;

pub use caveat::Caveat;
#[cfg(feature = "serde")]
pub(crate) use correlations::Correlations;
pub(crate) use error_budget::{ErrorBudget, Remainder};
pub use estimate::{Estimate, Status};
pub use estimate_vec::EstimateVec;
pub use estimates::Estimates;
pub(crate) use interval::Interval;
pub(crate) use interval::check_level;
pub(crate) use scatter::{LEAST_REPLICATES, LEAST_TO_GROUP, degrees_of_freedom};
pub(crate) use segment::{CLEAR_OF_ZERO, SAMPLES_AT_A_JUMP, Segment};
pub use summary::Summary;
pub(crate) use summary::{AGREEMENT, OutputEstimate, SAMPLES_THAT_DIFFER};
