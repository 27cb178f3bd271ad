//! What versions 2 and 3 store, where `V` is the version. Files depend on every name, type and order
//! here, so none may change.
//!
//! An [`Optional`] field is a list of one item or of none. Version 2 has the item alone, or no field.

use serde::{Deserialize, Serialize};

pub(super) use super::optional::Optional;
pub(super) use crate::stored::names::CAVEAT_NAMES;
use crate::stored::text::Text;

type Count = Text<u64>;
type Float = Text<f64>;

#[derive(Serialize, Deserialize)]
pub(super) struct Run<const V: u32 = 3> {
    pub identity: Identity<V>,
    pub settings: Settings<V>,
    pub results: Results<V>,
    #[serde(default)]
    pub cursor: Optional<Cursor, V>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Identity<const V: u32 = 3> {
    pub label: String,
    /// "box", "f32 interval", "normals", "logarithm over a box", "logarithm over normals" or "draws".
    /// A histogram adds ", with edges" and their hash, and over 16 batched outputs add ", in groups".
    pub domain: String,
    pub bounds: Vec<[Float; 2]>,
    /// A method's name, "automatic", "given map" or "darts".
    pub method: String,
    pub outputs: Text<usize>,
    /// The floor and ceiling of a box for darts.
    #[serde(default)]
    pub heights: Optional<[Float; 2], V>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Settings<const V: u32 = 3> {
    pub seed: Count,
    pub budget: Count,
    /// The index and the number of shards.
    pub shard: [Count; 2],
    #[serde(default)]
    pub tolerance: Optional<Tolerance, V>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tolerance {
    pub relative: Float,
    pub absolute: Float,
    pub level: Float,
    pub min_evaluations: Count,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Results<const V: u32 = 3> {
    pub evaluations: Count,
    /// Those that every shard makes, and that a merge counts once.
    pub repeated: Count,
    /// Those that this run or shard has yet to make.
    pub remaining: Count,
    pub stopped_early: bool,
    pub segments: Vec<Segment<V>>,
    /// For each output or for none, the least and the most that the set-up's estimates allow.
    pub bounds: Vec<[Float; 2]>,
}

/// An output's value is `scale` × 2^`exponent` × (its offset + its mean score).
#[derive(Serialize, Deserialize)]
pub(super) struct Segment<const V: u32 = 3> {
    pub method: String,
    /// Shards of one measurement have this in common, and add up replicate by replicate.
    pub design: Count,
    pub scale: Float,
    pub exponent: Text<i32>,
    pub offsets: Vec<Float>,
    /// The samples in each replicate. Empty for independent points.
    pub counts: Vec<Count>,
    pub tally: Tally<V>,
    /// One for each output, or none.
    pub doubts: Vec<Doubt<V>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Tally<const V: u32 = 3> {
    Hits(Hits),
    Sums(Sums<V>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Hits {
    pub darts: Count,
    /// How many scored 1: a list of one count, or of none if no dart could.
    pub above: Vec<Count>,
    /// The same for −1.
    pub below: Vec<Count>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sums<const V: u32 = 3> {
    pub count: Count,
    pub outputs: Vec<Moments>,
    /// The sums of products of deviations, for outputs (0, 1), (0, 2), (1, 2) and so on, in their
    /// units. Empty for replicates.
    pub products: Vec<Float>,
    #[serde(default)]
    pub bins: Optional<Bins, V>,
}

/// A histogram's scores, with no offset and in no unit. The first bin lies below the edges, and the
/// last above them.
#[derive(Serialize, Deserialize)]
pub(super) struct Bins {
    /// Each bin's sum in the first replicate, then in the second, and so on.
    pub sums: Vec<Float>,
    /// For each bin, the most that one sample, or one clump of them, added.
    pub largest: Vec<Float>,
}

/// Sums count in a unit of 2⁷⁰⁰ if the largest score exceeds 2³⁰⁰ in size, of 2⁻⁷⁰⁰ if it is below
/// 2⁻³⁰⁰, and otherwise of 1. Extremes and tails have no unit.
#[derive(Serialize, Deserialize)]
pub(super) struct Moments {
    pub min: Float,
    pub max: Float,
    pub sum: Float,
    /// The sum of squared distances from the mean.
    pub squares: Float,
    /// The summed size of the scores on the domain's outermost floats.
    pub outermost: Float,
    /// Each replicate's sum.
    pub replicates: Vec<Float>,
    /// The lowest scores, negated, and the highest.
    pub tails: [Tail; 2],
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tail {
    /// In falling order.
    pub scores: Vec<Float>,
    /// The index of the sample that scored the first.
    pub farthest: Count,
}

/// An output's error budget: what its mean score may lack.
#[derive(Serialize, Deserialize)]
pub(super) struct Doubt<const V: u32 = 3> {
    /// For a feature that no sample met.
    pub unseen: Float,
    /// For an unexplained sample of an earlier stage.
    pub witnessed: Float,
    /// Present if the offset is the integral of polynomials, and the scores are what they leave.
    #[serde(default)]
    pub remainder: Optional<Remainder, V>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Remainder {
    /// The error from rounding, and from what lies beyond the outermost samples.
    pub floor: Float,
    /// Scores up to this size are no sign of a missed feature.
    pub expected: Float,
    /// How many samples the set-up took, if all had one value, and else 0.
    pub agreeing: Count,
    /// One of [`CAVEAT_NAMES`].
    pub caveat: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Cursor {
    /// The revision of the sampling that wrote it. No other reads `state`.
    pub revision: Count,
    pub state: String,
}
