//! The three fields of everything that is stored: `version`, `checksum`, and a layout under its own key.
//!
//! The version is found first, so that the format can read the rest straight into the right layout.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::buffer::Buffer;
use super::checksum::checksum;
use super::require;

/// A type that can be read from each version that a release has written.
pub(crate) trait Versioned: Sized {
    /// What messages call it.
    const NAME: &'static str;
    /// The version that is written. They count from 1.
    const LATEST: u32;
    /// The fields of every version.
    const FIELDS: &'static [&'static str];

    /// Reads the fields other than `version`.
    fn read<'de, D: Deserializer<'de>>(header: Header, rest: D) -> Result<Self, D::Error>;

    fn damaged<E: Error>(reason: impl fmt::Display) -> E {
        E::custom(format_args!("damaged {}: {reason}", Self::NAME))
    }
}

/// What is known before the contents are read.
pub(crate) struct Header {
    pub version: u32,
    /// Whether the format stores values alone, as postcard and bincode do, with no names or counts
    /// of fields.
    pub is_packed: bool,
}

/// A layout, and the checksum that was stored with it.
pub(crate) struct Sealed<L> {
    pub checksum: String,
    pub layout: L,
}

impl<L: Serialize> Sealed<L> {
    pub(crate) fn check(&self) -> Result<(), String> {
        let is_intact = self.checksum == checksum(&self.layout);
        require(is_intact, "its checksum does not match its contents")
    }
}

pub(crate) fn write<T: Versioned, S: Serializer>(
    key: &'static str,
    layout: &impl Serialize,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_struct("Stored", 3)?;
    fields.serialize_field("version", &T::LATEST)?;
    fields.serialize_field("checksum", &checksum(layout))?;
    fields.serialize_field(key, layout)?;
    fields.end()
}

pub(crate) fn read<'de, T: Versioned, D: Deserializer<'de>>(format: D) -> Result<T, D::Error> {
    if format.is_human_readable() {
        // Asked for a struct, RON would check its name, which has differed between releases.
        format.deserialize_any(FindVersion(PhantomData))
    } else {
        format.deserialize_struct("Stored", T::FIELDS, FindVersion(PhantomData))
    }
}

/// Reads the two fields that [`write()`] puts after the version.
pub(crate) fn read_sealed<'de, T: Versioned, L: Deserialize<'de>, D: Deserializer<'de>>(
    key: &'static str,
    rest: D,
) -> Result<Sealed<L>, D::Error> {
    rest.deserialize_any(FindLayout::<T, L>(key, PhantomData))
}

/// The name of a field. RON does not give one as a string.
#[derive(Deserialize)]
#[serde(field_identifier)]
enum Key {
    Named(String),
}

struct FindVersion<T>(PhantomData<T>);

impl<'de, T: Versioned> Visitor<'de> for FindVersion<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a stored {}", T::NAME)
    }

    /// Tools may sort the keys, which puts the version last. The other fields then wait for it.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let (mut header, mut waiting) = (None, Vec::new());
        while let Some(Key::Named(key)) = map.next_key()? {
            if key == "version" {
                // Tools may turn an integer into a float, and some formats read neither as the other.
                let found = Self::header(map.next_value::<Buffer>()?.read()?, false)?;
                if waiting.is_empty() {
                    return T::read(found, MapAccessDeserializer::new(map));
                }
                header = Some(found);
            } else if T::FIELDS.contains(&key.as_str()) {
                waiting.push((Buffer::String(key), map.next_value()?));
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        T::read(present(header, "version")?, Buffer::Map(waiting)).map_err(Error::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<T, A::Error> {
        // A format that stores no count of fields repeats the one that it was given.
        let is_packed = fields.size_hint() == Some(T::FIELDS.len());
        let version: u32 = present(fields.next_element()?, "version")?;
        T::read(Self::header(version.into(), is_packed)?, SeqAccessDeserializer::new(fields))
    }
}

impl<T: Versioned> FindVersion<T> {
    fn header<E: Error>(found: f64, is_packed: bool) -> Result<Header, E> {
        let version =
            (1..=T::LATEST).find(|&known| f64::from(known) == found).ok_or_else(|| {
                let (name, latest, from) =
                    (T::NAME, T::LATEST, if T::LATEST > 1 { "1 to " } else { "" });
                E::custom(format!(
                    "unknown {name} version {found}: this release reads {from}{latest}"
                ))
            })?;
        Ok(Header { version, is_packed })
    }
}

/// Holds the layout's key.
struct FindLayout<T, L>(&'static str, PhantomData<(T, L)>);

impl<'de, T: Versioned, L: Deserialize<'de>> Visitor<'de> for FindLayout<T, L> {
    type Value = Sealed<L>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the fields `checksum` and `{}`", self.0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Sealed<L>, A::Error> {
        let (mut checksum, mut layout) = (None, None);
        while let Some(Key::Named(key)) = map.next_key()? {
            match key.as_str() {
                "checksum" => checksum = Some(map.next_value().map_err(T::damaged)?),
                key if key == self.0 => layout = Some(map.next_value().map_err(T::damaged)?),
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(Sealed { layout: present(layout, self.0)?, checksum: present(checksum, "checksum")? })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Sealed<L>, A::Error> {
        let checksum = present(fields.next_element().map_err(T::damaged)?, "checksum")?;
        let layout = present(fields.next_element().map_err(T::damaged)?, self.0)?;
        Ok(Sealed { checksum, layout })
    }
}

fn present<T, E: Error>(field: Option<T>, name: &'static str) -> Result<T, E> {
    field.ok_or_else(|| E::missing_field(name))
}
