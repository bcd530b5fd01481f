//! The CSV of one policy's offers, kept in a temporary file until the replay has succeeded.

use std::{fs::File, io::Seek};

use anyhow::Context;

use crate::model::{time::Moment, units::Resources};

const CANNOT_WRITE: &str = "cannot write a temporary file";

pub struct OffersFile(csv::Writer<File>);

impl OffersFile {
    pub fn new() -> anyhow::Result<Self> {
        let mut file = csv::Writer::from_writer(tempfile::tempfile().context(CANNOT_WRITE)?);
        file.write_record(["time", "node", "cpu", "memory"])?;
        Ok(Self(file))
    }

    pub fn write(&mut self, at: Moment, node: &str, offer: Resources) -> anyhow::Result<()> {
        let seconds = (at.unix_millis() as f64 / 1000.0).to_string();
        // A spreadsheet would take such a name for a formula.
        let guard = if node.starts_with(['=', '+', '-', '@', '\t', '\r']) {
            "'"
        } else {
            ""
        };
        let row = (seconds, format!("{guard}{node}"), offer.cpu, offer.memory);
        self.0.serialize(row).context(CANNOT_WRITE)
    }

    pub fn finish(self) -> anyhow::Result<File> {
        let mut file = self.0.into_inner().context(CANNOT_WRITE)?;
        file.rewind()?;
        Ok(file)
    }
}
