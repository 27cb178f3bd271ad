//! The serde formats, behind one interface.

use std::error::Error;
use std::fmt::Debug;

use bincode::config::{legacy, standard};
use bincode::serde::{decode_from_std_read, encode_to_vec};
use ron::ser::PrettyConfig;
use serde::Serialize;
use serde::de::DeserializeOwned;

use Format::*;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Toml,
    Bson,
    Cbor,
    MessagePack,
    NamedMessagePack,
    Yaml,
    Ron,
    NamedRon,
    Postcard,
    Bincode,
    LegacyBincode,
}

/// Each with the extension of its fixtures.
pub const FORMATS: [(Format, &str); 12] = [
    (Json, "json"),
    (Toml, "toml"),
    (Bson, "bson"),
    (Cbor, "cbor"),
    (MessagePack, "msgpack"),
    (NamedMessagePack, "named.msgpack"),
    (Yaml, "yaml"),
    (Ron, "ron"),
    (NamedRon, "named.ron"),
    (Postcard, "postcard"),
    (Bincode, "bincode"),
    (LegacyBincode, "legacy.bincode"),
];

pub trait Item: Serialize + DeserializeOwned + PartialEq + Debug {}

impl<T: Serialize + DeserializeOwned + PartialEq + Debug> Item for T {}

impl Format {
    pub fn write(self, item: &impl Serialize) -> Result<Vec<u8>, Box<dyn Error>> {
        Ok(match self {
            Json => serde_json::to_vec(item)?,
            Toml => toml::to_string(item)?.into(),
            Bson => bson::serialize_to_vec(item)?,
            Cbor => {
                let mut bytes = Vec::new();
                ciborium::into_writer(item, &mut bytes)?;
                bytes
            }
            MessagePack => rmp_serde::to_vec(item)?,
            NamedMessagePack => rmp_serde::to_vec_named(item)?,
            Yaml => yaml_serde::to_string(item)?.into(),
            Ron => ron::to_string(item)?.into(),
            NamedRon => {
                let on_one_line = PrettyConfig::new().depth_limit(0);
                ron::ser::to_string_pretty(item, on_one_line.struct_names(true))?.into()
            }
            Postcard => postcard::to_vec(item)?,
            Bincode => encode_to_vec(item, standard())?,
            LegacyBincode => encode_to_vec(item, legacy())?,
        })
    }

    /// bincode is given no limit, so a length that is misread aborts the test.
    pub fn read<T: DeserializeOwned>(self, mut bytes: &[u8]) -> Result<T, Box<dyn Error>> {
        Ok(match self {
            Json => serde_json::from_slice(bytes)?,
            Toml => toml::from_slice(bytes)?,
            Bson => bson::deserialize_from_slice(bytes)?,
            Cbor => ciborium::from_reader(bytes)?,
            MessagePack | NamedMessagePack => rmp_serde::from_slice(bytes)?,
            Yaml => yaml_serde::from_slice(bytes)?,
            Ron | NamedRon => ron::de::from_bytes(bytes)?,
            Postcard => postcard::from_bytes(bytes)?,
            Bincode => decode_from_std_read(&mut bytes, standard())?,
            LegacyBincode => decode_from_std_read(&mut bytes, legacy())?,
        })
    }

    /// Writes the item and reads it back, which must change nothing.
    pub fn copy<T: Item>(self, item: &T) -> T {
        let copy = self.write(item).and_then(|bytes| self.read(&bytes));
        let copy = copy.unwrap_or_else(|error| panic!("{self:?}: {error}"));
        assert_eq!(item, &copy, "{self:?}");
        copy
    }

    /// Whether it stores values alone, with no names or counts of fields.
    pub fn is_packed(self) -> bool {
        matches!(self, Postcard | Bincode | LegacyBincode)
    }

    /// postcard drops the message of every error but its own.
    pub fn assert_refuses<T: Item>(self, bytes: &[u8], cause: &str) {
        let message = self.read::<T>(bytes).expect_err(cause).to_string();
        assert!(message.contains(cause) || self == Postcard, "{self:?}: {message}");
    }
}
