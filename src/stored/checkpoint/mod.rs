//! How a [`Checkpoint`] is stored. This file gives each version to its reader.

mod v1;
mod v2;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::run::checkpoint::{Checkpoint, Contents};
use crate::stored::envelope::{self, Header, Versioned};
pub(crate) use v1::Version1;

impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Contents::Record(record) => v2::write(record, serializer),
            Contents::Version1(old) => old.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Checkpoint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        envelope::read(deserializer)
    }
}

impl Versioned for Checkpoint {
    const NAME: &'static str = "checkpoint";
    const LATEST: u32 = 3;
    const FIELDS: &'static [&'static str] =
        &["version", "checksum", v2::KEY, "label", "fingerprint", "outputs", "settings", "state"];

    fn read<'de, D: Deserializer<'de>>(header: Header, rest: D) -> Result<Self, D::Error> {
        let contents = match header.version {
            1 => Box::deserialize(rest).map(Contents::Version1).map_err(Self::damaged),
            2 if header.is_packed => v2::read_packed(rest).map(Contents::Record),
            2 => v2::read::<2, D>(rest).map(Contents::Record),
            _ => v2::read::<3, D>(rest).map(Contents::Record),
        };
        contents.map(Self)
    }
}
