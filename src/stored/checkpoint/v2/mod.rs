//! Versions 2 and 3: results that every later release can use, and a cursor that only this one can.
//!
//! They share a layout, and differ only in how they store a field that may be absent.

mod cursor;
mod layout;
mod optional;
mod packed;
mod read;
#[cfg(test)]
mod tests;
mod write;

use serde::{Deserializer, Serializer};

use crate::run::checkpoint::{Checkpoint, Record};
use crate::stored::checksum::encoded;
use crate::stored::envelope::{self, Sealed, Versioned};
use layout::Run;
pub(super) use packed::read_packed;

/// The field that holds the layout.
pub(super) const KEY: &str = "run";

pub(super) fn write<S: Serializer>(record: &Record, serializer: S) -> Result<S::Ok, S::Error> {
    envelope::write::<Checkpoint, S>(KEY, &Run::from(record), serializer)
}

/// Reads the fields after version `V`.
pub(super) fn read<'de, const V: u32, D: Deserializer<'de>>(
    rest: D,
) -> Result<Box<Record>, D::Error> {
    open(envelope::read_sealed::<Checkpoint, Run<V>, D>(KEY, rest)?).map_err(Checkpoint::damaged)
}

/// Nothing but the checksum guards the cursor, so that is checked before it is decoded.
fn open<const V: u32>(sealed: Sealed<Run<V>>) -> Result<Box<Record>, String> {
    sealed.check()?;
    sealed.layout.try_into().map(Box::new)
}
