//! How results are stored with serde, and the parts that checkpoints share with them.
//!
//! To store another type, give it a frozen struct in `layout`, implement [`Stored`] for it, and pass
//! its `Serialize` and `Deserialize` to `envelope`.

pub(crate) mod attempt;
pub(crate) mod checksum;
mod envelope;
mod estimate;
mod layout;
mod map;
pub(crate) mod names;
pub(crate) mod text;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A type that is stored as a frozen layout, so that its own fields are free to change.
trait Stored: Sized {
    /// The field that holds its layout, which tells one stored type from another.
    const NAME: &'static str;
    /// The version of its layout.
    const VERSION: u32;
    /// A struct with named fields.
    type Layout: Serialize + DeserializeOwned;

    fn to_layout(&self) -> Self::Layout;

    /// Refuses, with a reason, whatever no run could have given.
    fn from_layout(layout: Self::Layout) -> Result<Self, String>;
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
