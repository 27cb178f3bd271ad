//! Version 2: results that every later release can use, and a cursor that only this one can.

mod cursor;
mod layout;
mod read;
#[cfg(test)]
mod tests;
mod write;

use serde::{Deserialize, Serialize};

use crate::run::checkpoint::Record;
use crate::stored::checksum::{checksum, encoded};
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
