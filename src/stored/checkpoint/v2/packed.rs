//! Version 2 in a format such as postcard or bincode, where an absent field left no trace.
//!
//! Such a file can be read only if no field is absent. That is so for darts under a curve, with a
//! tolerance. In any other, the reader loses its place and takes text for a length, which bincode
//! would allocate at once. So the file is first read as lists of bytes, which grow as they are read.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::layout::Run;
use super::{encoded, open};
use crate::run::checkpoint::Record;
use crate::stored::envelope::Sealed;

// The shape of `Run` for darts. These formats store a string as the list of its bytes.
type Text = Vec<u8>;
type Pair = [Text; 2];
type Identity = (Text, Text, Vec<Pair>, Text, Text, Option<Pair>);
type Settings = ([Text; 4], Option<[Text; 4]>);
type Results = ([Text; 3], bool, Vec<Segment>, Vec<Pair>);
type Segment = ([Text; 4], [Vec<Text>; 2], Tally, Vec<Pair>);
/// It starts with the index of the variant.
type Tally = (u32, Text, [Vec<Text>; 2]);
type Darts = (Identity, Settings, Results, Option<Pair>);

const UNREADABLE: &str = "this checkpoint of version 2 cannot be read: that version left out absent \
    fields, and a format such as postcard or bincode does not record which";

/// Reads the fields after the version.
pub(in crate::stored::checkpoint) fn read_packed<'de, D: Deserializer<'de>>(
    rest: D,
) -> Result<Box<Record>, D::Error> {
    let record = <(Text, Darts)>::deserialize(rest).ok().and_then(|fields| {
        // With no field absent, postcard encodes versions 2 and 3 alike.
        let (checksum, layout): (_, Run) = postcard::from_bytes(&encoded(&fields)).ok()?;
        open(Sealed { checksum, layout }).ok()
    });
    record.ok_or_else(|| Error::custom(UNREADABLE))
}
