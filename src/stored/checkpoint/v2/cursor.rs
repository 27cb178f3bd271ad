//! The engine's state as an opaque string. It may change freely, with [`REVISION`].

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{encoded, layout};
use crate::run::checkpoint::Cursor;

/// Raise this in any release that changes the bits that a seed gives, or a type that the cursor holds.
pub(super) const REVISION: u64 = 5;

impl layout::Cursor {
    pub(super) fn of(cursor: &Cursor) -> Self {
        Self { revision: REVISION.into(), state: BASE64_STANDARD.encode(encoded(cursor)) }
    }

    /// Gives none if it is of another revision.
    pub(super) fn decoded(self) -> Result<Option<Cursor>, String> {
        if self.revision.value != REVISION {
            return Ok(None);
        }
        let bytes = BASE64_STANDARD.decode(self.state).unwrap_or_default();
        match postcard::take_from_bytes(&bytes) {
            Ok((cursor, [])) => Ok(Some(cursor)),
            _ => Err(format!("its cursor is not one of revision {REVISION}")),
        }
    }
}
