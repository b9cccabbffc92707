//! The blocks of an index, which leads from children to their parents.
//!
//! Nodes that were drawn together have consecutive ids and the same way, so the index of ways is
//! kept for runs of node ids. A lookup checks the ways that it names.
//!
//! A block lists for each child its distance from the previous one, its number of parents, and steps
//! of their ids.

use super::block::{CHECKSUM_BYTES, Entry, PAGE_BYTES};
use crate::base::model::{Element, Kind};
use crate::database::osmx::layout::Link;
use crate::database::osmx::tables::Table;
use crate::database::osmx::varint::{push, push_difference, take, take_difference};

const RUN_NODES: u64 = 32;

pub fn run_of(node: u64) -> u64 {
    node / RUN_NODES
}

/// Adds the index rows of an element. Some may repeat.
pub fn push_links(element: &Element, links: &mut Vec<Link>) {
    let runs = element.nodes().chunk_by(|a, b| run_of(*a) == run_of(*b));
    links.extend(runs.map(|nodes| (Table::NodeWay, run_of(nodes[0]), element.id)));
    let members = element.members().iter().map(|member| member.key());
    links.extend(
        members.map(|key| (Table::of_parents(key.kind, Kind::Relation), key.id, element.id)),
    );
}

pub struct Parents {
    /// A member's id, or a run of nodes.
    pub child: u64,
    /// Sorted, and never empty when stored.
    pub ids: Vec<u64>,
}

impl Entry for Parents {
    fn id(&self) -> u64 {
        self.child
    }

    fn encode(entries: &[Parents], target_bytes: usize) -> (Vec<u8>, usize) {
        let mut bytes = Vec::with_capacity(PAGE_BYTES);
        let mut child = 0;
        let mut parent = 0;
        for (count, entry) in entries.iter().enumerate() {
            let before = bytes.len();
            push(&mut bytes, entry.child - std::mem::replace(&mut child, entry.child));
            push(&mut bytes, entry.ids.len() as u64);
            entry.ids.iter().for_each(|&id| push_difference(&mut bytes, &mut parent, id));
            if count > 0 && CHECKSUM_BYTES + bytes.len() > PAGE_BYTES {
                bytes.truncate(before);
                return (bytes, count);
            } else if CHECKSUM_BYTES + bytes.len() >= target_bytes {
                return (bytes, count + 1);
            }
        }
        (bytes, entries.len())
    }
}

/// Tells `sink` each child of a block, with its parents.
pub fn decode(mut content: &[u8], mut sink: impl FnMut(u64, &[u64])) -> Option<()> {
    let mut child = 0u64;
    let mut parent = 0;
    let mut parents = Vec::new();
    while !content.is_empty() {
        child = child.checked_add(take(&mut content)?)?;
        parents.clear();
        for _ in 0..take(&mut content)? {
            parents.push(take_difference(&mut content, &mut parent)?);
        }
        sink(child, &parents);
    }
    Some(())
}
