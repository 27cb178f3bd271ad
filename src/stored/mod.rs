//! How results are stored with serde, and the envelope and other parts that checkpoints share with them.
//!
//! To store another type, give it a frozen struct in `layout`, implement [`Stored`] for it, and name
//! it in `by_envelope!`.

pub(crate) mod buffer;
pub(crate) mod checkpoint;
pub(crate) mod checksum;
pub(crate) mod envelope;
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
use envelope::{Header, Versioned};

macro_rules! by_envelope {
    ($([$($generics:tt)*] $type:ty),+) => {$(
        impl<$($generics)*> Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                envelope::write::<Self, S>(<Self as Stored>::NAME, &self.to_layout(), serializer)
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
    type Layout: Serialize + DeserializeOwned;

    fn to_layout(&self) -> Self::Layout;

    /// Refuses, with a reason, whatever no run could have given.
    fn from_layout(layout: Self::Layout) -> Result<Self, String>;
}

/// No result has had a second version.
impl<T: Stored> Versioned for T {
    const NAME: &'static str = T::NAME;
    const LATEST: u32 = 1;
    const FIELDS: &'static [&'static str] = &["version", "checksum", T::NAME];

    fn read<'de, D: Deserializer<'de>>(_: Header, rest: D) -> Result<Self, D::Error> {
        let sealed = envelope::read_sealed::<Self, T::Layout, D>(T::NAME, rest)?;
        let intact = sealed.check();
        // An impossible field says more than a wrong checksum does.
        let item = T::from_layout(sealed.layout);
        item.and_then(|item| intact.map(|()| item)).map_err(Self::damaged)
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
