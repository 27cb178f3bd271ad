//! The three fields of every stored result: `version`, `checksum`, and its layout under its own name.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serializer};

use super::Stored;
use super::attempt::Attempt;
use super::checksum::checksum;

pub(super) fn write<T: Stored, S: Serializer>(item: &T, serializer: S) -> Result<S::Ok, S::Error> {
    let (layout, mut fields) = (item.to_layout(), serializer.serialize_struct("Stored", 3)?);
    fields.serialize_field("version", &T::VERSION)?;
    fields.serialize_field("checksum", &checksum(&layout))?;
    fields.serialize_field(T::NAME, &layout)?;
    fields.end()
}

pub(super) fn read<'de, T: Stored, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let fields = const { &["version", "checksum", T::NAME] };
    deserializer.deserialize_struct("Stored", fields, Envelope(PhantomData))
}

struct Envelope<T>(PhantomData<T>);

/// Flattening takes in the whole layout first, so reading can go on after one that does not fit.
#[derive(Deserialize)]
struct Buffered<L> {
    #[serde(flatten)]
    layout: Attempt<L>,
}

impl<'de, T: Stored> Visitor<'de> for Envelope<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a stored {}", T::NAME)
    }

    /// Tools may sort the keys, which puts the version last, and turn every number into a float.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let (mut version, mut sum, mut buffered) = (None, None, None);
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "version" => version = Some(map.next_value()?),
                "checksum" => sum = Some(map.next_value()?),
                key if key == T::NAME => buffered = Some(map.next_value()?),
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        let Buffered { layout } = present(buffered, T::NAME)?;
        Self::check_version(present(version, "version")?)?;
        Self::open(present(sum, "checksum")?, layout.0.map_err(Self::damaged)?)
    }

    /// Formats such as postcard write a struct as the list of its fields.
    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<T, A::Error> {
        Self::check_version(present(fields.next_element::<u32>()?, "version")?.into())?;
        let sum = present(fields.next_element()?, "checksum")?;
        Self::open(sum, present(fields.next_element()?, T::NAME)?)
    }
}

impl<T: Stored> Envelope<T> {
    fn check_version<E: Error>(version: f64) -> Result<(), E> {
        let (name, known) = (T::NAME, T::VERSION);
        if version == f64::from(known) {
            return Ok(());
        }
        Err(E::custom(format_args!("unknown {name} version {version}: this release reads {known}")))
    }

    fn open<E: Error>(sum: String, layout: T::Layout) -> Result<T, E> {
        let is_intact = sum == checksum(&layout);
        // An impossible field says more than a wrong checksum does.
        let item = T::from_layout(layout).map_err(Self::damaged)?;
        if !is_intact {
            return Err(Self::damaged("its checksum does not match its contents"));
        }
        Ok(item)
    }

    fn damaged<E: Error>(reason: impl fmt::Display) -> E {
        E::custom(format_args!("damaged {}: {reason}", T::NAME))
    }
}

fn present<T, E: Error>(field: Option<T>, name: &'static str) -> Result<T, E> {
    field.ok_or_else(|| E::missing_field(name))
}
