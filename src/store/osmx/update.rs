//! Changing the database, in one transaction that is synced when it commits.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::authors::{self, Entry};
use super::environment::{Environment, Table, Writer};
use super::prefetch::for_each_row;
use super::rows::{
    JUMPS_KEY, Rows, SEQUENCE_KEY, TIMESTAMP_KEY, ZONE_KEY, has_record, index_rows, record_table,
};
use super::{Database, Snapshot};
use crate::format::state::State;
use crate::model::{Element, Key, Kind};

impl Database {
    pub fn open_to_write(path: &Path) -> Result<Database> {
        Environment::open(path, true).map(Database)
    }

    pub fn set_zone(&self, zone: &str) -> Result<()> {
        self.set_metadata(ZONE_KEY, zone)
    }

    /// For a snapshot whose sequence is another feed's.
    pub fn forget_sequence(&self) -> Result<()> {
        self.set_metadata(SEQUENCE_KEY, "")
    }

    fn set_metadata(&self, key: &str, value: &str) -> Result<()> {
        let mut writer = self.0.write()?;
        writer.put(Table::Metadata, key.as_bytes(), value.as_bytes())?;
        writer.commit()
    }

    /// Waits for any other writer.
    pub fn update(&self) -> Result<Update<'_>> {
        // In this order, so that nothing can be committed after the snapshot is taken.
        let writer = self.0.write()?;
        Ok(Update { writer, before: self.snapshot()? })
    }
}

pub struct Update<'db> {
    writer: Writer<'db>,
    before: Snapshot<'db>,
}

impl<'db> Update<'db> {
    pub fn before(&self) -> &Snapshot<'db> {
        &self.before
    }

    /// Stores `newest`, one version for each element in key order, over what `stored` returns.
    pub fn commit<'a>(
        mut self,
        newest: &[Element],
        stored: impl Fn(Key) -> Option<&'a Element>,
        state: State,
        version_jumps: u64,
    ) -> Result<()> {
        let node_metadata = self.before.0.environment().has(Table::NodeMetadata);
        let rows = Rows::without_indexes(newest, node_metadata)?;
        for (id, value) in &rows.locations {
            self.writer.put(Table::Locations, &id.to_ne_bytes(), value)?;
        }
        for (table, id, value) in rows.records() {
            self.writer.put(table, &id.to_ne_bytes(), value)?;
        }
        let mut index_changes = Vec::new();
        for new in newest {
            let old = stored(new.key());
            if old.is_some() && !has_record(new) {
                self.writer.delete(record_table(new.kind()), new.id, None)?;
            }
            if old.is_some() && !new.visible && new.kind() == Kind::Node {
                self.writer.delete(Table::Locations, new.id, None)?;
            }
            if old.is_none_or(|old| old.body != new.body) {
                index_changes.extend(old.into_iter().flat_map(index_rows).map(|row| (row, false)));
                index_changes.extend(index_rows(new).map(|row| (row, true)));
            }
        }
        self.change_indexes(index_changes)?;
        if node_metadata {
            self.change_authors(newest, rows.authors)?;
        }
        if version_jumps > 0 {
            let total = (self.before.version_jumps()? + version_jumps).to_string();
            self.writer.put(Table::Metadata, JUMPS_KEY.as_bytes(), total.as_bytes())?;
        }
        let Update { mut writer, before } = self;
        drop(before);
        writer.put(
            Table::Metadata,
            SEQUENCE_KEY.as_bytes(),
            state.sequence.to_string().as_bytes(),
        )?;
        writer.put(
            Table::Metadata,
            TIMESTAMP_KEY.as_bytes(),
            state.timestamp.to_string().as_bytes(),
        )?;
        writer.commit()
    }

    /// Each row says whether the new version has it. One that both versions have stays untouched.
    fn change_indexes(&mut self, mut changes: Vec<((Table, u64, u64), bool)>) -> Result<()> {
        changes.sort_unstable();
        changes.dedup();
        let once = changes.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() == 1);
        let changes: Vec<_> = once.map(|same| same[0]).collect();
        for same_table in changes.chunk_by(|a, b| a.0.0 == b.0.0) {
            let table = same_table[0].0.0;
            // Reading the pages first lets the reads overlap, which those of a writer cannot.
            let mut keys: Vec<u64> = same_table.iter().map(|((_, key, _), _)| *key).collect();
            keys.dedup();
            for_each_row(&self.before.0, table, &keys, |_, _, _| Ok(()))?;
            for &((_, key, value), wanted) in same_table {
                if wanted {
                    self.writer.put(table, &key.to_ne_bytes(), &value.to_ne_bytes())?;
                } else {
                    self.writer.delete(table, key, Some(&value.to_ne_bytes()))?;
                }
            }
        }
        Ok(())
    }

    fn change_authors(&mut self, newest: &[Element], added: Vec<Entry>) -> Result<()> {
        let nodes = newest.iter().take_while(|element| element.kind() == Kind::Node);
        let nodes: Vec<u64> = nodes.map(|node| node.id).collect();
        let mut blocks: BTreeMap<u64, Vec<Entry>> =
            nodes.iter().map(|&node| (authors::block_of(node), Vec::new())).collect();
        let mut keep =
            |entry: Entry| blocks.entry(authors::block_of(entry.node)).or_default().push(entry);
        self.before.author_blocks(&nodes, |entries| {
            let untouched =
                entries.into_iter().filter(|entry| nodes.binary_search(&entry.node).is_err());
            untouched.for_each(&mut keep);
        })?;
        added.into_iter().for_each(keep);
        for (block, mut entries) in blocks {
            entries.sort_unstable_by_key(|entry| entry.node);
            if entries.is_empty() {
                self.writer.delete(Table::NodeMetadata, block, None)?;
            } else {
                self.writer.put(
                    Table::NodeMetadata,
                    &block.to_ne_bytes(),
                    &authors::encode(&entries),
                )?;
            }
        }
        Ok(())
    }
}
