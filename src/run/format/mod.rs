//! How a [`Checkpoint`] is stored. This file tells the versions apart.

mod v1;
mod v2;

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::checkpoint::{Checkpoint, Contents};
use crate::stored::attempt::Attempt;
pub(super) use v1::Version1;
use v2::Version2;

impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Contents::Record(record) => Version2::of(record).serialize(serializer),
            Contents::Version1(old) => old.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Checkpoint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Formats such as bincode need to know how many fields there may be. Version 1 has the most.
        let fields = &["version", "label", "fingerprint", "outputs", "settings", "state"];
        deserializer.deserialize_struct("Checkpoint", fields, AnyVersion).map(Self)
    }
}

/// The version may come last, so each layout takes the keys that it knows. No two may share one.
#[derive(Deserialize)]
struct Layouts {
    /// Some tools turn every number into a float.
    version: f64,
    #[serde(flatten)]
    first: Attempt<Version1>,
    #[serde(flatten)]
    second: Attempt<Version2>,
}

impl<T> Attempt<T> {
    fn into_result<E: Error>(self) -> Result<T, E> {
        self.0.map_err(damaged)
    }
}

struct AnyVersion;

impl<'de> Visitor<'de> for AnyVersion {
    type Value = Contents;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a checkpoint")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Contents, A::Error> {
        let layouts = Layouts::deserialize(MapAccessDeserializer::new(map))?;
        match layouts.version {
            1.0 => layouts.first.into_result().map(first),
            2.0 => layouts.second.into_result().and_then(second),
            other => Err(unknown(other)),
        }
    }

    /// MessagePack and bincode can write a struct as the list of its fields.
    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Contents, A::Error> {
        let version: u32 = fields.next_element()?.ok_or_else(|| Error::missing_field("version"))?;
        let rest = SeqAccessDeserializer::new(fields);
        match version {
            1 => Version1::deserialize(rest).map(first),
            2 => Version2::deserialize(rest).and_then(second),
            other => Err(unknown(other.into())),
        }
    }
}

fn first(stored: Version1) -> Contents {
    Contents::Version1(Box::new(stored))
}

fn second<E: Error>(stored: Version2) -> Result<Contents, E> {
    Ok(Contents::Record(Box::new(stored.into_record().map_err(damaged)?)))
}

fn damaged<E: Error>(reason: String) -> E {
    E::custom(format_args!("damaged checkpoint: {reason}"))
}

fn unknown<E: Error>(version: f64) -> E {
    E::custom(format_args!("unknown checkpoint version {version}: this release reads 1 and 2"))
}
