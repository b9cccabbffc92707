//! Updates and imports in OSMExpress's layout.

use std::collections::BTreeMap;

use anyhow::Result;

use super::author_blocks;
use super::authors::{self, Entry};
use super::rows::{Rows, has_record, push_links};
use crate::base::model::{Element, Kind};
use crate::base::sys::order::map_of;
use crate::database::osmx::environment::{Reader, Writer};
use crate::database::osmx::layout::{Change, Filler, Link, changed_links};
use crate::database::osmx::prefetch::for_each_row;
use crate::database::osmx::tables::{Format, Table};

pub fn change(before: &Reader, writer: &mut Writer, changes: &[Change]) -> Result<()> {
    let format = before.environment().format();
    let rows = Rows::of(changes.iter().map(|(new, _)| *new), format)?;
    for (id, value) in &rows.locations {
        writer.put(Table::Locations, &id.to_ne_bytes(), value)?;
    }
    for (table, id, value) in rows.records() {
        writer.put(table, &id.to_ne_bytes(), value)?;
    }
    for (new, _) in changes.iter().filter(|(_, old)| old.is_some()) {
        if !has_record(new) {
            writer.delete(Table::of(new.kind()), new.id, None)?;
        }
        if !new.visible && new.kind() == Kind::Node {
            writer.delete(Table::Locations, new.id, None)?;
        }
    }
    change_indexes(before, writer, &changed_links(changes, push_links))?;
    if format == Format::ExpressWithAuthors {
        change_authors(before, writer, changes, rows.authors)?;
    }
    Ok(())
}

fn change_indexes(before: &Reader, writer: &mut Writer, changes: &[(Link, bool)]) -> Result<()> {
    for same_table in changes.chunk_by(|a, b| a.0.0 == b.0.0) {
        let table = same_table[0].0.0;
        // Reading the pages first lets the reads overlap, which those of a writer cannot.
        let mut keys: Vec<u64> = same_table.iter().map(|((_, key, _), _)| *key).collect();
        keys.dedup();
        for_each_row(before, table, &keys, |_, _, _| Ok(()))?;
        for &((_, key, value), wanted) in same_table {
            if wanted {
                writer.put(table, &key.to_ne_bytes(), &value.to_ne_bytes())?;
            } else {
                writer.delete(table, key, Some(&value.to_ne_bytes()))?;
            }
        }
    }
    Ok(())
}

fn change_authors(
    before: &Reader,
    writer: &mut Writer,
    changes: &[Change],
    added: Vec<Entry>,
) -> Result<()> {
    let nodes = changes.iter().take_while(|(new, _)| new.kind() == Kind::Node);
    let nodes: Vec<u64> = nodes.map(|(node, _)| node.id).collect();
    let mut blocks: BTreeMap<u64, Vec<Entry>> =
        map_of(nodes.iter().map(|&node| (authors::block_of(node), Vec::new())));
    let mut keep =
        |entry: Entry| blocks.entry(authors::block_of(entry.node)).or_default().push(entry);
    author_blocks(before, &nodes, |entries| {
        let untouched =
            entries.into_iter().filter(|entry| nodes.binary_search(&entry.node).is_err());
        untouched.for_each(&mut keep);
    })?;
    added.into_iter().for_each(keep);
    for (block, mut entries) in blocks {
        entries.sort_unstable_by_key(|entry| entry.node);
        if entries.is_empty() {
            writer.delete(Table::NodeMetadata, block, None)?;
        } else {
            writer.put(Table::NodeMetadata, &block.to_ne_bytes(), &authors::encode(&entries))?;
        }
    }
    Ok(())
}

#[derive(Default)]
pub struct Import {
    /// The entries of the last block, which the next rows may add to.
    open_authors: Vec<Entry>,
    last_key: Option<(Table, u64)>,
}

impl Filler for Import {
    type Rows = Rows;

    fn encode(elements: Vec<Element>, format: Format) -> Result<(Rows, Vec<Link>)> {
        let mut links = Vec::new();
        elements.iter().for_each(|element| push_links(element, &mut links));
        Ok((Rows::of(elements.iter(), format)?, links))
    }

    fn append(&mut self, writer: &mut Writer, mut rows: Rows) -> Result<()> {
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
            append_authors(writer, self.open_authors.drain(..closed).as_slice())?;
        }
        Ok(())
    }

    fn append_links(
        &mut self,
        writer: &mut Writer,
        table: Table,
        links: &mut Vec<(u64, u64)>,
        _: bool,
    ) -> Result<()> {
        let row = |(key, id): (u64, u64)| {
            (key, id.to_ne_bytes(), self.last_key.replace((table, key)) == Some((table, key)))
        };
        writer.append(table, links.drain(..).map(row))
    }

    fn finish(self, writer: &mut Writer) -> Result<()> {
        append_authors(writer, &self.open_authors)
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
