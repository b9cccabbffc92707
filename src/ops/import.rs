//! Makes a database from a snapshot.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::format::osm_file::OsmFile;
use crate::model::Time;
use crate::store::osmx::{Builder, Rows};
use crate::sys::input::Input;
use crate::sys::publish::Batch;

/// How to import.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Keep who last touched each untagged node.
    pub node_metadata: bool,
    /// The memory for sorting the index tables, in MiB.
    pub memory_mib: u32,
    /// Replaces the header's sequence.
    pub sequence: Option<u64>,
    /// Replaces the header's timestamp.
    pub timestamp: Option<Time>,
}

impl Default for Options {
    fn default() -> Options {
        Options { node_metadata: false, memory_mib: 1024, sequence: None, timestamp: None }
    }
}

/// Imports `snapshot`. Nothing appears at `database` until it is whole and synced.
pub fn run(snapshot: &Path, database: &Path, options: &Options) -> Result<()> {
    let file = OsmFile::new(Input::open(snapshot)?)?;
    let mut header = file.header().clone();
    header.sequence = options.sequence.or(header.sequence);
    header.timestamp = options.timestamp.or(header.timestamp);

    let mut batch = Batch::beside(database)?;
    ensure!(
        !database.exists(),
        "{}: exists already; remove it or pick another name",
        database.display()
    );
    let draft = batch.draft(database.to_owned());
    let memory_bytes = (options.memory_mib.max(1) as usize) << 20;
    let mut builder = Builder::new(&draft, options.node_metadata, memory_bytes)?;
    file.read_snapshot(
        |block| Rows::of(&block, options.node_metadata),
        |rows| builder.append(rows),
    )?;
    builder.finish(&header, &snapshot.to_string_lossy())?;
    batch.commit()
}
