//! Stores floats as the integers of their bits, which every format round-trips exactly.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) trait Bits: Sized {
    type Stored: Serialize + for<'de> Deserialize<'de>;
    fn store(&self) -> Self::Stored;
    fn restore(stored: Self::Stored) -> Self;
}

impl Bits for f64 {
    type Stored = u64;

    fn store(&self) -> u64 {
        self.to_bits()
    }

    fn restore(stored: u64) -> Self {
        Self::from_bits(stored)
    }
}

impl Bits for Vec<f64> {
    type Stored = Vec<u64>;

    fn store(&self) -> Vec<u64> {
        self.iter().map(f64::store).collect()
    }

    fn restore(stored: Vec<u64>) -> Self {
        stored.into_iter().map(f64::restore).collect()
    }
}

pub(crate) fn serialize<T: Bits, S: Serializer>(
    value: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value.store().serialize(serializer)
}

pub(crate) fn deserialize<'de, T: Bits, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    T::Stored::deserialize(deserializer).map(T::restore)
}
