//! The checksum that shows a stored layout to be unchanged.

use serde::Serialize;

/// Postcard's encoding is fixed by its specification, and does not depend on how the file was laid
/// out.
pub(crate) fn checksum(layout: &impl Serialize) -> String {
    format!("{:08x}", crc32fast::hash(&encoded(layout)))
}

pub(crate) fn encoded(data: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(data).expect("postcard encodes any plain data")
}
