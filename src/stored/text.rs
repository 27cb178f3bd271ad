//! Numbers as decimal strings, which no tool rounds and every format can hold.

use std::fmt::Debug;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// It keeps its spelling, so that the checksum sees even a digit that is too small to matter, and
/// does not depend on how a later compiler prints floats.
pub(crate) struct Text<T> {
    spelling: String,
    pub value: T,
}

impl<T: Debug> From<T> for Text<T> {
    fn from(value: T) -> Self {
        // `Debug` gives a float the fewest digits that round-trip, with an exponent if it is long.
        Self { spelling: format!("{value:?}"), value }
    }
}

impl<T> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.spelling)
    }
}

impl<'de, T: FromStr> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spelling = String::deserialize(deserializer)?;
        match spelling.parse() {
            Ok(value) => Ok(Self { spelling, value }),
            Err(_) => Err(de::Error::custom(format_args!("\"{spelling:.40}\" is a bad number"))),
        }
    }
}

pub(crate) fn texts<T: Debug + Copy>(values: &[T]) -> Vec<Text<T>> {
    values.iter().copied().map(Text::from).collect()
}

pub(crate) fn values<T>(texts: Vec<Text<T>>) -> Vec<T> {
    texts.into_iter().map(|text| text.value).collect()
}

pub(crate) fn text_pair<T: Debug>(pair: impl Into<[T; 2]>) -> [Text<T>; 2] {
    pair.into().map(Text::from)
}

pub(crate) fn value_pair<T, P: From<[T; 2]>>(pair: [Text<T>; 2]) -> P {
    pair.map(|text| text.value).into()
}
