//! The engine's state as an opaque string. It may change freely, with [`REVISION`].

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{encoded, layout};
use crate::Method;
use crate::accumulate::{Bins, Hits, Loose, Moments, Pairwise, Sums, Tail, Tally};
use crate::adapt::isolated::Isolated;
use crate::adapt::peaks::Findings;
use crate::adapt::{Channel, Evidence, Outlier, Pilot, Training, Witness};
use crate::engine::{Accumulation, Measurement, Phase, Schedule, State, Stopping, Takeover};
use crate::run::checkpoint::Cursor;
use crate::transform::{Bulk, Frame, Grid, Peak, Peaks, Profile, Step};

/// Raise this in any release that changes the bits that a seed gives, or a type below.
pub(super) const REVISION: u64 = 4;

impl layout::Cursor {
    pub(super) fn of(cursor: &Cursor) -> Self {
        Self { revision: REVISION.into(), state: BASE64_STANDARD.encode(encoded(cursor)) }
    }

    /// Gives none if it is of another revision.
    pub(super) fn decoded(self) -> Result<Option<Cursor>, String> {
        if self.revision.value != REVISION {
            return Ok(None);
        }
        let bytes = BASE64_STANDARD.decode(self.state).unwrap_or_default();
        match postcard::take_from_bytes(&bytes) {
            Ok((cursor, [])) => Ok(Some(cursor)),
            _ => Err(format!("its cursor is not one of revision {REVISION}")),
        }
    }
}

/// Pairs within pairs, since serde's tuples end at 16.
macro_rules! nested {
    ($only:ident) => { $only };
    ($first:ident, $($rest:ident),+) => { ($first, nested!($($rest),+)) };
}

/// Stores each struct as the tuple of its fields. One that is not listed is a compile error.
macro_rules! by_fields {
    ($($name:ty { $($field:ident),+ })+) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let Self { $($field),+ } = self;
                nested!($($field),+).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let nested!($($field),+) = Deserialize::deserialize(deserializer)?;
                Ok(Self { $($field),+ })
            }
        }
    )+};
}

by_fields! {
    Cursor { state, map }
    State { schedule, passes, accumulation, stopping, takeover }
    Takeover { segments, repeated, stopped_early, end }
    Stopping { next_check, doubted_at }
    Schedule { key, outputs, begun, stage_start, spent, horizon, phase, probed, training, pilots, evidence, survey, explored, findings, hints, rotation, exponent }
    Measurement { replicates, planned_points, pass, first_point }
    Training { searched, typical, effective, backgrounds, jumps, channels, variance, covers_the_search, is_sparse, is_even, isolated, largest }
    Isolated { place, height, volume }
    Evidence { witnesses, outliers, outer_places, jumps, bounds }
    Outlier { point, height, constant, ln_volume }
    Witness { output, place, value, slack, mass }
    Accumulation { blocks, pending, outermost }
    Pairwise { start, end, trees }
    Hits { darts, scored }
    Sums { count, outputs, products, bins }
    Bins { bins, replicates, sums, largest, loose }
    Loose { scores, bins, flanks }
    Moments { min, max, sum, squares, outermost, replicates, tails }
    Tail { scores, farthest }
    Findings { mixture, variance, plain_variance, plain_variances, ln_masses, ln_typical, has_voids, has_regions, is_unfinished }
    Peaks { peaks, plain_share, bulks, ranges, exponent }
    Peak { frame, radius, axes, shares }
    Bulk { frame, extents, has_slivers, is_unbounded, ln_mass }
    Frame { centre, steps }
    Profile { knots, lines, inverses }
}

/// For enums, and for structs with a field that needs help. A mirror that differs from its type is
/// a compile error too.
macro_rules! by_mirror {
    ($($name:ty: $mirror:ident),+) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $mirror::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $mirror::deserialize(deserializer)
            }
        }
    )+};
}

// These use the macros above.
mod survey;

by_mirror!(Tally: TallyMirror, Phase: PhaseMirror, Pilot: PilotMirror, Channel: ChannelMirror);
by_mirror!(Step: StepMirror);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Tally")]
enum TallyMirror {
    Hits(Hits),
    Sums(Sums),
}

/// `Method` is public, so an implementation for it would be a promise to users.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Method")]
enum MethodMirror {
    Independent,
    Sobol,
    Lattice,
    SmoothedLattice,
    Vegas,
    Adaptive,
    Peaks,
    Rotated,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Phase")]
enum PhaseMirror {
    Survey,
    Probe,
    Search,
    Glance,
    Tails,
    Hunt,
    Rotate,
    Edges,
    Train(usize),
    Gauge,
    Pilot(#[serde(with = "MethodMirror")] Method),
    Measure(#[serde(with = "MethodMirror")] Method, Measurement),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Pilot")]
struct PilotMirror {
    #[serde(with = "MethodMirror")]
    method: Method,
    outputs: Vec<[f64; 3]>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Channel")]
struct ChannelMirror {
    #[serde(serialize_with = "write_grid", deserialize_with = "read_grid")]
    grid: Arc<Grid>,
    origin: Vec<f64>,
    masses: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Step")]
enum StepMirror {
    Scale(Vec<f64>),
    Stretch(Vec<f64>, f64),
}

/// The rest of a grid follows from its edges.
fn write_grid<S: Serializer>(grid: &Grid, serializer: S) -> Result<S::Ok, S::Error> {
    grid.edges.as_flattened().serialize(serializer)
}

fn read_grid<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Grid>, D::Error> {
    let edges = Vec::<f64>::deserialize(deserializer)?;
    Ok(Arc::new(Grid::new(edges.as_chunks().0.to_vec())))
}
