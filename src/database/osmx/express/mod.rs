//! OSMExpress's layout: a row for each element, and one for each pair of child and parent.
//!
//! It is that of OSMExpress 0.2. Ids are 64 bits in host byte order. Deleted elements leave no trace.
//!
//! | Table | Key | Value |
//! |---|---|---|
//! | `metadata` | Text | The sequence, the timestamp and the imported file's name |
//! | `locations` | Node id | Longitude and latitude in 1e-7 degrees, and version: three 32-bit integers |
//! | `nodes`, `ways`, `relations` | Id | A message of `records.capnp`. Only tagged nodes have one |
//! | `cell_node` | S2 cell at level 16 | Node ids |
//! | `node_way`, `node_relation`, `way_relation`, `relation_relation` | Member id | Parent ids, also for members that the database lacks |
//!
//! To `metadata` we add `osmosis_replication_base_url`, `osm_adiff_version_jumps` and `osm_adiff_zone`.
//! `osmx-rs expand` stores the timestamp as a raw integer and no sequence. Such a database starts by
//! its time. `authors` describes an optional table of ours, which other programs ignore.

mod authors;
mod cell;
mod records;
mod rows;
mod write;

use anyhow::{Result, anyhow};

use self::authors::Entry;
use self::records::{decode, decode_location, decode_way_nodes};
pub use self::write::Import;
use super::environment::{Reader, Writer};
use super::layout::{Change, Ids, Layout};
use super::prefetch::for_each_row;
use super::tables::{Format, Table};
use crate::base::model::{Author, Body, Element, Key, Kind, Location, Tags};

pub struct Express;

impl Layout for Express {
    fn elements(&self, reader: &Reader, kind: Kind, ids: &[u64]) -> Result<Vec<Element>> {
        if kind == Kind::Node {
            return nodes(reader, ids);
        }
        let mut elements = Vec::new();
        for_each_row(reader, Table::of(kind), ids, |id, bytes, _| {
            elements.push(record(reader, kind.key(id), bytes)?);
            Ok(())
        })?;
        Ok(elements)
    }

    fn locations(
        &self,
        reader: &Reader,
        nodes: &[u64],
        sink: &mut dyn FnMut(u64, Location),
    ) -> Result<()> {
        for_each_row(reader, Table::Locations, nodes, |id, bytes, _| {
            if let (Some(location), _) = reader.sound(decode_location(bytes))? {
                sink(id, location);
            }
            Ok(())
        })
    }

    fn way_nodes(
        &self,
        reader: &Reader,
        ways: &[u64],
        sink: &mut dyn FnMut(u64, Vec<u64>),
    ) -> Result<()> {
        for_each_row(reader, Table::Ways, ways, |id, bytes, _| {
            reader.sound(decode_way_nodes(bytes)).map(|nodes| sink(id, nodes))
        })
    }

    fn parents(
        &self,
        reader: &Reader,
        (child, parent): (Kind, Kind),
        ids: &[u64],
        sink: &mut dyn FnMut(Key, Key),
    ) -> Result<()> {
        for_each_row(reader, Table::of_parents(child, parent), ids, |id, first, cursor| {
            let mut value = Some(first);
            while let Some(bytes) = value {
                sink(child.key(id), parent.key(cursor.id(bytes)?));
                value = cursor.next_value()?;
            }
            Ok(())
        })
    }

    fn ids<'txn>(
        &self,
        reader: &'txn Reader,
        Key { kind, id: first }: Key,
        untagged_nodes: bool,
    ) -> Result<(u64, Ids<'txn>)> {
        let table =
            if kind == Kind::Node && untagged_nodes { Table::Locations } else { Table::of(kind) };
        let ids = reader.cursor(table)?.scan_from(first).map(|row| Ok(row?.0));
        Ok((reader.count(table)?, Box::new(ids)))
    }

    fn nodes_near<'txn>(
        &self,
        reader: &'txn Reader,
        extents: &[geo::Rect],
        _first: u64,
    ) -> Result<Ids<'txn>> {
        let all = extents.iter().flat_map(|extent| cell::covering(*extent));
        let all = std::collections::BTreeSet::from_iter(all.map(|cells| (cells.start, cells.end)));
        let mut cursor = reader.cursor(Table::CellNode)?;
        let mut nodes = Vec::new();
        for (mut from, end) in all {
            while let Some((cell, first)) = cursor.seek_from(from)?.filter(|row| row.0 < end) {
                nodes.push(cursor.id(first)?);
                while let Some(bytes) = cursor.next_value()? {
                    nodes.push(cursor.id(bytes)?);
                }
                from = cell + 1;
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        Ok(Box::new(nodes.into_iter().map(Ok)))
    }

    fn counts(&self, reader: &Reader) -> Result<Vec<(&'static str, u64)>> {
        let tables = &reader.environment().format().tables()[1..];
        tables.iter().map(|&(table, name)| Ok((name, reader.count(table)?))).collect()
    }

    fn change(&self, before: &Reader, writer: &mut Writer, changes: &[Change]) -> Result<()> {
        write::change(before, writer, changes)
    }
}

fn nodes(reader: &Reader, ids: &[u64]) -> Result<Vec<Element>> {
    let mut nodes = Vec::new();
    for_each_row(reader, Table::Locations, ids, |id, bytes, _| {
        let (location, version) = reader.sound(decode_location(bytes))?;
        let author = Author::default();
        let tags = Tags::default();
        nodes.push(Element {
            id,
            version,
            visible: true,
            author,
            tags,
            body: Body::Node(location),
        });
        Ok(())
    })?;
    let found: Vec<u64> = nodes.iter().map(|node| node.id).collect();
    for_each_row(reader, Table::Nodes, &found, |id, bytes, _| {
        let record = record(reader, Kind::Node.key(id), bytes)?;
        let node = &mut nodes[found.partition_point(|&other| other < id)];
        node.tags = record.tags;
        node.author = record.author;
        Ok(())
    })?;
    author_blocks(reader, &found, |entries| {
        for Entry { node, version, author } in entries {
            let node = found.binary_search(&node).ok().map(|index| &mut nodes[index]);
            if let Some(node) = node.filter(|node| node.version == version && node.tags.is_empty())
            {
                node.author = author;
            }
        }
    })?;
    Ok(nodes)
}

/// The stored blocks of `node_metadata` that cover the sorted `nodes`.
fn author_blocks(reader: &Reader, nodes: &[u64], mut sink: impl FnMut(Vec<Entry>)) -> Result<()> {
    if reader.environment().format() != Format::ExpressWithAuthors {
        return Ok(());
    }
    let mut blocks: Vec<u64> = nodes.iter().copied().map(authors::block_of).collect();
    blocks.dedup();
    for_each_row(reader, Table::NodeMetadata, &blocks, |block, bytes, _| {
        reader.sound(authors::decode(block, bytes)).map(&mut sink)
    })
}

fn record(reader: &Reader, key: Key, bytes: &[u8]) -> Result<Element> {
    reader.sound(decode(key.kind, key.id, bytes).map_err(|error| anyhow!("{key}: {error:#}")))
}
