//! What version 1 of each result stores. Files depend on every name, type and order here, so none
//! may change.
//!
//! No field is optional: TOML has no null, and formats that go by position cannot skip one.

use serde::{Deserialize, Serialize};

use super::text::Text;

type Count = Text<u64>;
type Float = Text<f64>;

#[derive(Serialize, Deserialize)]
pub(super) struct Estimate {
    pub value: Float,
    pub std_error: Float,
    pub evaluations: Count,
    pub caveat: String,
    pub method: String,
    pub status: String,
    pub interval: Interval,
}

/// What a confidence interval needs beside the value and its error.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Interval {
    Student(Student),
    Binomial(Binomial),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Student {
    pub degrees_of_freedom: Float,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Binomial {
    pub darts: Count,
    /// How many hit above the axis: a list of one count, or of none if no dart could.
    pub above: Vec<Count>,
    /// The same for below the axis.
    pub below: Vec<Count>,
    /// Of the box. Reversed bounds make it negative.
    pub area: Float,
}

/// The correlation of two outputs is their entry in `pairs`, plus the dot product of their `factors`.
/// If both lists are empty, it is not known.
#[derive(Serialize, Deserialize)]
pub(super) struct Estimates {
    pub outputs: Vec<Estimate>,
    /// For outputs (0, 1), (0, 2), (1, 2) and so on, or empty.
    pub pairs: Vec<Float>,
    /// Equally many for each output, or empty.
    pub factors: Vec<Vec<Float>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Histogram {
    pub edges: Vec<Float>,
    pub total: Estimate,
    pub below: Estimate,
    pub bins: Vec<Estimate>,
    pub above: Estimate,
}

#[derive(Serialize, Deserialize)]
pub(super) struct VegasMap {
    pub dimension: Text<usize>,
    /// The heaviest first, or none if training found nothing.
    pub grids: Vec<Grid>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Grid {
    /// For each axis up to the 1,024th, the lower edges of 64 bins that cover −1 to 1.
    pub edges: Vec<Vec<Float>>,
}
