//! How results are stored with serde, and the parts that checkpoints share with them.
//!
//! To store another type, give it a frozen struct in `layout`, implement [`Stored`] for it, and name
//! it in `by_envelope!`.

pub(crate) mod attempt;
pub(crate) mod checksum;
mod envelope;
mod estimate;
mod histogram;
mod layout;
mod lists;
mod map;
pub(crate) mod names;
pub(crate) mod text;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Estimate, EstimateVec, Estimates, Histogram, VegasMap};

macro_rules! by_envelope {
    ($([$($generics:tt)*] $type:ty),+) => {$(
        impl<$($generics)*> Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                envelope::write(self, serializer)
            }
        }

        impl<'de, $($generics)*> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                envelope::read(deserializer)
            }
        }
    )+};
}

by_envelope!([] Estimate, [] EstimateVec, [const K: usize] Estimates<K>, [] Histogram, [] VegasMap);

/// A type that is stored as a frozen layout, so that its own fields are free to change.
trait Stored: Sized {
    /// The field that holds its layout, which tells one stored type from another.
    const NAME: &'static str;
    /// The version of its layout.
    const VERSION: u32;
    /// A struct with named fields.
    type Layout: Serialize + DeserializeOwned;

    fn to_layout(&self) -> Self::Layout;

    /// Refuses, with a reason, whatever no run could have given.
    fn from_layout(layout: Self::Layout) -> Result<Self, String>;
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
