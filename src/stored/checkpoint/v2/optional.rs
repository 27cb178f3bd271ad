//! A field that may be absent, as version `V` stores it.
//!
//! Version 3 writes a list of one item or of none, since TOML has no null and postcard cannot skip
//! a field. Version 2 wrote an `Option`, and left the field out if it was `None`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub(super) struct Optional<T, const V: u32>(pub Option<T>);

impl<T, const V: u32> Default for Optional<T, V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Serialize, const V: u32> Serialize for Optional<T, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (V, &self.0) {
            // Version 2 is encoded only for its checksum, to which a unit adds no bytes.
            (2, None) => serializer.serialize_unit(),
            (2, Some(item)) => serializer.serialize_some(item),
            (_, item) => item.as_slice().serialize(serializer),
        }
    }
}

impl<'de, T: Deserialize<'de>, const V: u32> Deserialize<'de> for Optional<T, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if V == 2 {
            return Option::deserialize(deserializer).map(Self);
        }
        let mut items = Vec::deserialize(deserializer)?;
        match items.len() {
            ..=1 => Ok(Self(items.pop())),
            count => Err(de::Error::invalid_length(count, &"one item or none")),
        }
    }
}
