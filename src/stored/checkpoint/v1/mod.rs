//! Version 1, which is read and migrated but never made. It stored the state of an engine that is
//! gone, so the numbers in this module are facts about old files, and none may change.
//!
//! This file has the layout. Every float in it is the integer of its bits.

mod estimator;
mod ledger;
mod migrate;
mod plan;

use serde::{Deserialize, Deserializer, Serialize};

use crate::stored::buffer::Buffer;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Checkpoint")]
pub(crate) struct Version1 {
    /// The envelope has read it.
    #[serde(skip_deserializing, default = "version")]
    version: u32,
    label: String,
    fingerprint: u64,
    outputs: usize,
    settings: Settings,
    state: State,
}

fn version() -> u32 {
    1
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Settings {
    seed: u64,
    budget: u64,
    tolerance: Option<Tolerance>,
    shard: (u64, u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Tolerance {
    relative: Bits,
    absolute: Bits,
    level: Bits,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct State {
    plan: Plan,
    ledger: Ledger,
    /// The sample of this stage at which the tolerance was to be checked.
    next_check: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Plan {
    /// The budget that was left when the set-up began, and the part for which it was sized.
    available: u64,
    horizon: u64,
    /// The evaluations before this stage.
    spent: u64,
    stages_done: usize,
    /// The probe's lowest, median and highest value of each output.
    probed: Vec<Bits>,
    map_edges: Vec<Bits>,
    landmarks: Vec<Landmark>,
    /// Each output's value and error in the VEGAS pilot.
    reference: Vec<Bits>,
    /// One for each finished pilot.
    losses: Vec<Bits>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Landmark {
    place: Vec<Bits>,
    mass: Vec<Bits>,
    probability: Bits,
}

/// The samples of this stage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Ledger {
    forest: Forest,
    /// The scores after the forest's, sample after sample.
    pending: Vec<Bits>,
    /// The pending samples that lie on the domain's outermost floats.
    outermost: Vec<u64>,
}

/// The samples from `start` to `end`, in tallies of a power of two blocks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Forest {
    start: u64,
    end: u64,
    #[serde(deserialize_with = "under_any_name")]
    trees: Vec<Tree>,
}

/// RON may store and check a struct's name. A tree's is `Tally`, but `Tree` in copies that 0.2.0 made.
fn under_any_name<'de, D: Deserializer<'de>>(trees: D) -> Result<Vec<Tree>, D::Error> {
    if trees.is_human_readable() {
        Buffer::deserialize(trees)?.read()
    } else {
        Vec::deserialize(trees)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Tally")]
struct Tree {
    count: u64,
    outputs: Vec<Moments>,
    products: Vec<Bits>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Moments {
    min: Bits,
    max: Bits,
    sum: Bits,
    squares: Bits,
    outermost: Bits,
    replicates: Vec<Bits>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
struct Bits(u64);

impl Bits {
    fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

fn floats(bits: &[Bits]) -> Vec<f64> {
    bits.iter().map(|bits| bits.get()).collect()
}
