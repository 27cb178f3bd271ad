//! A value that is read before its type is known.
//!
//! serde's own buffer, behind `flatten` and `untagged`, refuses YAML's enums and RON's struct names.

use std::fmt;

use serde::de::value::{self, MapAccessDeserializer, MapDeserializer};
use serde::de::{
    DeserializeOwned, EnumAccess, Error, IntoDeserializer, MapAccess, SeqAccess, VariantAccess,
    Visitor,
};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

/// It holds only what the layouts use. An enum is a map of one entry, as in JSON.
pub(crate) enum Buffer {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    String(String),
    List(Vec<Self>),
    Map(Vec<(Self, Self)>),
}

impl Buffer {
    pub(crate) fn read<T: DeserializeOwned, E: Error>(self) -> Result<T, E> {
        T::deserialize(self).map_err(E::custom)
    }
}

impl<'de> Deserialize<'de> for Buffer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Fill)
    }
}

struct Fill;

macro_rules! visit_scalars {
    ($($visit:ident($type:ty) => $variant:ident),+) => {$(
        fn $visit<E>(self, value: $type) -> Result<Buffer, E> {
            Ok(Buffer::$variant(value.into()))
        }
    )+};
}

impl<'de> Visitor<'de> for Fill {
    type Value = Buffer;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("plain data")
    }

    visit_scalars! {
        visit_bool(bool) => Bool,
        visit_u64(u64) => Unsigned,
        visit_i64(i64) => Signed,
        visit_f64(f64) => Float,
        visit_str(&str) => String
    }

    fn visit_unit<E>(self) -> Result<Buffer, E> {
        Ok(Buffer::Null)
    }

    fn visit_none<E>(self) -> Result<Buffer, E> {
        Ok(Buffer::Null)
    }

    fn visit_some<D: Deserializer<'de>>(self, value: D) -> Result<Buffer, D::Error> {
        Buffer::deserialize(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Buffer, A::Error> {
        Vec::deserialize(value::SeqAccessDeserializer::new(items)).map(Buffer::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Buffer, A::Error> {
        Result::from_iter(std::iter::from_fn(|| map.next_entry().transpose())).map(Buffer::Map)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Buffer, A::Error> {
        let (name, contents) = tagged.variant()?;
        Ok(Buffer::Map(vec![(name, contents.newtype_variant()?)]))
    }
}

impl<'de> Deserializer<'de> for Buffer {
    type Error = value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Bool(value) => visitor.visit_bool(value),
            Self::Unsigned(value) => visitor.visit_u64(value),
            Self::Signed(value) => visitor.visit_i64(value),
            Self::Float(value) => visitor.visit_f64(value),
            Self::String(value) => visitor.visit_string(value),
            Self::List(items) => items.into_deserializer().deserialize_any(visitor),
            Self::Map(entries) => {
                MapDeserializer::new(entries.into_iter()).deserialize_any(visitor)
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        if matches!(self, Self::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        let Self::Map(entries) = self else { return self.deserialize_any(visitor) };
        visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entries.into_iter())))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_> for Buffer {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
