//! Reading a layout before its version is known.

use serde::{Deserialize, Deserializer};

/// Keeps its error, which matters only if the version is its own.
pub(crate) struct Attempt<T>(pub Result<T, String>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Attempt<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(T::deserialize(deserializer).map_err(|error| error.to_string())))
    }
}
