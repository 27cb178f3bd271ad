//! Version 2: results that every later release can use, and a cursor that only this one can.

mod cursor;
mod layout;
mod read;
#[cfg(test)]
mod tests;
mod text;
mod write;

use serde::{Deserialize, Serialize};

use crate::run::checkpoint::Record;
use layout::Run;

#[derive(Serialize, Deserialize)]
pub(super) struct Version2 {
    #[serde(skip_deserializing)]
    version: u32,
    checksum: String,
    run: Run,
}

impl Version2 {
    pub(super) fn of(record: &Record) -> Self {
        Self::sealing(record.into())
    }

    fn sealing(run: Run) -> Self {
        Self { version: 2, checksum: checksum(&run), run }
    }

    pub(super) fn into_record(self) -> Result<Record, String> {
        if self.checksum != checksum(&self.run) {
            return Err("its checksum does not match its contents".to_owned());
        }
        self.run.try_into()
    }
}

/// Postcard's encoding is fixed by its specification, and does not depend on how the file was laid
/// out.
fn checksum(run: &Run) -> String {
    format!("{:08x}", crc32fast::hash(&encoded(run)))
}

fn encoded(data: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(data).expect("postcard encodes any plain data")
}
