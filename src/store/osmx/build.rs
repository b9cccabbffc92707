//! Fills a new database from sorted elements, within a memory budget.
//!
//! Elements are appended as they come. Index rows arrive out of order, so they go through an
//! external sort and are appended at the end.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::authors::{self, Entry};
use super::environment::{Environment, Table, Writer};
use super::rows::{FEED_URL_KEY, FILENAME_KEY, Rows, SEQUENCE_KEY, TIMESTAMP_KEY, ZONE_KEY};
use crate::format::header::Header;
use crate::sys::AtPath;
use crate::sys::progress::Progress;
use crate::sys::publish::{parent, start_writeback};
use crate::sys::sort::Sorter;

/// LMDB holds a transaction's pages in memory, so each is kept to about this many index rows.
const INDEX_ROWS_PER_COMMIT: usize = 1 << 16;

pub struct Builder {
    environment: Environment,
    file: File,
    indexes: BTreeMap<Table, Sorter<(u64, u64)>>,
    /// The entries of the last block, which the next rows may add to.
    open_authors: Vec<Entry>,
}

impl Builder {
    /// The sorts spill into the folder of `draft`.
    pub fn new(draft: &Path, node_metadata: bool, memory_bytes: usize) -> Result<Builder> {
        let sorter = |(table, _): (Table, _)| {
            let large = matches!(table, Table::CellNode | Table::NodeWay);
            (table, Sorter::new(parent(draft), memory_bytes / if large { 3 } else { 12 }))
        };
        Ok(Builder {
            environment: Environment::create(draft, node_metadata)?,
            file: File::open(draft).at(draft)?,
            indexes: Table::ALL
                .into_iter()
                .filter(|(table, _)| table.is_index())
                .map(sorter)
                .collect(),
            open_authors: Vec::new(),
        })
    }

    pub fn append(&mut self, mut rows: Rows) -> Result<()> {
        let mut writer = self.environment.write()?;
        writer.append(
            Table::Locations,
            rows.locations.iter().map(|(id, value)| (*id, value, false)),
        )?;
        for table in [Table::Nodes, Table::Ways, Table::Relations] {
            let records = rows.records().filter(|row| row.0 == table);
            writer.append(table, records.map(|(_, id, value)| (id, value, false)))?;
        }
        self.open_authors.append(&mut rows.authors);
        if let Some(last) = self.open_authors.last().map(|entry| authors::block_of(entry.node)) {
            let closed =
                self.open_authors.partition_point(|entry| authors::block_of(entry.node) < last);
            append_authors(&mut writer, self.open_authors.drain(..closed).as_slice())?;
        }
        for same_table in rows.indexes.chunk_by(|a, b| a.0 == b.0) {
            if let Some(sorter) = self.indexes.get_mut(&same_table[0].0) {
                same_table.iter().try_for_each(|&(_, key, value)| sorter.push((key, value)))?;
            }
        }
        writer.commit().map(|()| start_writeback(&self.file))
    }

    pub fn finish(self, header: &Header, source_name: &str, zone: Option<String>) -> Result<()> {
        let Builder { environment, file, mut indexes, open_authors } = self;
        std::thread::scope(|scope| {
            indexes.values_mut().for_each(|sorter| _ = scope.spawn(|| sorter.sort_held()))
        });
        let mut progress =
            Progress::new("indexing", Some(indexes.values().map(Sorter::count).sum()));
        let mut done = 0;
        for (table, sorter) in indexes {
            let (mut rows, mut previous) = (Vec::new(), None::<(u64, u64)>);
            let mut flush = |rows: &mut Vec<(u64, [u8; 8], bool)>| {
                done += rows.len() as u64;
                progress.set(done);
                let mut writer = environment.write()?;
                writer.append(table, rows.drain(..))?;
                writer.commit().map(|()| start_writeback(&file))
            };
            sorter.drain(|row| {
                // A closed way names its first node twice.
                if previous != Some(row) {
                    let same_key = previous.replace(row).is_some_and(|last| last.0 == row.0);
                    rows.push((row.0, row.1.to_ne_bytes(), same_key));
                }
                if rows.len() >= INDEX_ROWS_PER_COMMIT { flush(&mut rows) } else { Ok(()) }
            })?;
            flush(&mut rows)?;
        }

        let mut writer = environment.write()?;
        append_authors(&mut writer, &open_authors)?;
        for (key, value) in [
            (
                SEQUENCE_KEY,
                Some(header.sequence.map(|number| number.to_string()).unwrap_or_default()),
            ),
            (
                TIMESTAMP_KEY,
                Some(header.timestamp.map(|time| time.to_string()).unwrap_or_default()),
            ),
            (FILENAME_KEY, Some(source_name.to_owned())),
            (FEED_URL_KEY, header.feed_url.clone()),
            (ZONE_KEY, zone),
        ] {
            if let Some(value) = value {
                writer.put(Table::Metadata, key.as_bytes(), value.as_bytes())?;
            }
        }
        writer.commit()
    }
}

fn append_authors(writer: &mut Writer, entries: &[Entry]) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let blocks = entries.chunk_by(|a, b| authors::block_of(a.node) == authors::block_of(b.node));
    let rows =
        blocks.map(|block| (authors::block_of(block[0].node), authors::encode(block), false));
    writer.append(Table::NodeMetadata, rows)
}
