//! The packed layout: consecutive elements share a block, and hold only what differs.
//!
//! | Table | Holds |
//! |---|---|
//! | `packed_metadata` | The keys of OSMExpress's `metadata`, the format mark, and counts of the elements |
//! | `packed_nodes`, `packed_ways`, `packed_relations` | Blocks of elements, each with its author |
//! | `packed_node_way` | Index blocks: for each run of 32 node ids, the ways that use one |
//! | `packed_node_relation`, `packed_way_relation`, `packed_relation_relation` | Index blocks: for each member, its relations |
//!
//! `block` describes what all blocks share, `encode` those of elements, and `index` the others.
//! Numbers are varints. A *step* is the zigzag varint difference from the previous value of that
//! field in the block, which starts at 0.

mod block;
mod decode;
mod encode;
mod import;
mod index;
mod update;

use anyhow::{Context, Result};

use self::decode::{Shapes, is_next};
pub use self::import::Import;
use super::environment::{Reader, Writer};
use super::layout::{Change, Ids, Layout};
use super::prefetch::look_up;
use super::tables::Table;
use crate::base::model::{Element, Key, Kind, Location};

/// Metadata keys, since LMDB counts only blocks. The first three are by `Kind`.
const COUNT_KEYS: [&str; 4] = ["nodes", "ways", "relations", "tagged_nodes"];
const TAGGED_NODES: usize = 3;

type Counts = [u64; COUNT_KEYS.len()];

fn count(counts: &mut Counts, element: &Element) {
    counts[element.kind() as usize] += u64::from(element.visible);
    counts[TAGGED_NODES] += u64::from(element.kind() == Kind::Node && !element.tags.is_empty());
}

fn stored_count(reader: &Reader, key: &str) -> Result<u64> {
    let count = reader.metadata(key)?.and_then(|text| text.parse().ok());
    reader.sound(count.with_context(|| format!("its count of {key} is damaged")))
}

pub struct Packed;

impl Layout for Packed {
    fn elements(&self, reader: &Reader, kind: Kind, ids: &[u64]) -> Result<Vec<Element>> {
        let mut elements = Vec::new();
        for_each_block(reader, Table::of(kind), ids, |content, ids| {
            decode::elements(kind, content, Some(ids), &mut elements)
        })?;
        Ok(elements)
    }

    fn locations(
        &self,
        reader: &Reader,
        nodes: &[u64],
        sink: &mut dyn FnMut(u64, Location),
    ) -> Result<()> {
        for_each_block(reader, Table::Nodes, nodes, |content, ids| {
            Shapes::find(Kind::Node, content, ids, |node| {
                node.location().into_iter().for_each(|location| sink(node.id, location));
                Some(())
            })
        })
    }

    fn way_nodes(
        &self,
        reader: &Reader,
        ways: &[u64],
        sink: &mut dyn FnMut(u64, Vec<u64>),
    ) -> Result<()> {
        for_each_block(reader, Table::Ways, ways, |content, ids| {
            Shapes::find(Kind::Way, content, ids, |way| {
                way.nodes().map(|nodes| sink(way.id, nodes))
            })
        })
    }

    fn parents(
        &self,
        reader: &Reader,
        (child, parent): (Kind, Kind),
        ids: &[u64],
        sink: &mut dyn FnMut(Key, Key),
    ) -> Result<()> {
        let mut links = Vec::new();
        if parent == Kind::Way {
            let mut runs: Vec<u64> = ids.iter().copied().map(index::run_of).collect();
            runs.dedup();
            let mut ways: Vec<u64> =
                links_of(reader, Table::NodeWay, &runs)?.into_iter().map(|(_, way)| way).collect();
            ways.sort_unstable();
            ways.dedup();
            self.way_nodes(reader, &ways, &mut |way, nodes| {
                let asked = nodes.into_iter().filter(|node| ids.binary_search(node).is_ok());
                links.extend(asked.map(|node| (node, way)));
            })?;
            links.sort_unstable();
            links.dedup();
        } else {
            links = links_of(reader, Table::of_parents(child, parent), ids)?;
        }
        links.into_iter().for_each(|link| sink(child.key(link.0), parent.key(link.1)));
        Ok(())
    }

    fn ids<'txn>(
        &self,
        reader: &'txn Reader,
        Key { kind, id: first }: Key,
        untagged_nodes: bool,
    ) -> Result<(u64, Ids<'txn>)> {
        let only_tagged = kind == Kind::Node && !untagged_nodes;
        let count = stored_count(
            reader,
            COUNT_KEYS[if only_tagged { TAGGED_NODES } else { kind as usize }],
        )?;
        let ids = reader.cursor(Table::of(kind))?.scan_from(first).flat_map(move |row| {
            let decode = |content| decode::ids(kind, content, only_tagged);
            let (ids, error) =
                match row.and_then(|(key, bytes)| reader.sound(block::open(key, bytes, decode))) {
                    Ok(ids) => (ids, None),
                    Err(error) => (Vec::new(), Some(Err(error))),
                };
            ids.into_iter().filter(move |id| *id >= first).map(Ok).chain(error)
        });
        Ok((count, Box::new(ids)))
    }

    fn counts(&self, reader: &Reader) -> Result<Vec<(&'static str, u64)>> {
        let tables = &reader.environment().format().tables()[1..];
        let blocks = tables.iter().map(|&(table, _)| reader.count(table)).sum::<Result<u64>>();
        let elements = COUNT_KEYS.into_iter().map(|key| Ok((key, stored_count(reader, key)?)));
        elements.chain([blocks.map(|blocks| ("packed_blocks", blocks))]).collect()
    }

    fn change(&self, before: &Reader, writer: &mut Writer, changes: &[Change]) -> Result<()> {
        update::change(before, writer, changes)
    }
}

fn links_of(reader: &Reader, table: Table, children: &[u64]) -> Result<Vec<(u64, u64)>> {
    let mut links = Vec::new();
    for_each_block(reader, table, children, |content, mut children| {
        index::decode(content, |child, parents| {
            if is_next(&mut children, child) {
                links.extend(parents.iter().map(|&parent| (child, parent)));
            }
        })
    })?;
    Ok(links)
}

/// Gives `decode` the content of each block that may hold some of the sorted `ids`, and those ids.
fn for_each_block(
    reader: &Reader,
    table: Table,
    ids: &[u64],
    mut decode: impl FnMut(&[u8], &[u64]) -> Option<()>,
) -> Result<()> {
    let mut cursor = reader.cursor(table)?;
    look_up(reader, table, ids, |ids| {
        let Some((key, bytes)) = cursor.seek_from(ids[0])? else { return Ok(ids.len()) };
        // At least one, whatever a damaged tree answers.
        let ids = &ids[..ids.partition_point(|&id| id <= key).max(1)];
        reader.sound(block::open(key, bytes, |content| decode(content, ids)))?;
        Ok(ids.len())
    })
}

/// No bytes may panic a decoder, and what decodes in order must come back from the encoder.
#[cfg(any(fuzzing, test))]
pub fn fuzz(content: &[u8]) {
    let _ = index::decode(content, |_, _| {});
    for kind in Kind::ALL {
        let _ = decode::ids(kind, content, true);
        let _ = Shapes::find(kind, content, &[1, 5, 900], |shape| shape.nodes().map(drop));
        let mut elements = Vec::new();
        let mut again = Vec::new();
        if decode::elements(kind, content, None, &mut elements).is_some() {
            for packed in block::pack(&elements, 100) {
                let decode = |content| decode::elements(kind, content, None, &mut again);
                assert!(block::open(packed.key, &packed.bytes, decode).is_ok());
            }
            assert_eq!(elements, again);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn random_bytes_do_not_panic_the_decoders() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let byte = |_| if random.u8(..8) == 0 { random.u8(..) } else { random.u8(..8) };
            super::fuzz(&Vec::from_iter((0..24).map(byte)));
        }
    }
}
