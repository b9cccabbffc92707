//! Changes a packed database by writing the touched blocks again.
//!
//! A block that overflows or thins out is cut anew together with the next ones, so that pages stay
//! at least three quarters full. At a table's end, where new ids go, they are filled as in an import.

use std::collections::BTreeSet;

use anyhow::Result;

use super::block::{self, Block, Entry, PAGE_BYTES, ROOMY_BYTES, pack};
use super::index::{self, Parents};
use super::{COUNT_KEYS, Counts, count, decode, for_each_block, stored_count};
use crate::base::model::Element;
use crate::database::osmx::environment::{Reader, Writer};
use crate::database::osmx::layout::{Change, Link, changed_links};
use crate::database::osmx::tables::Table;

const SLACK_BYTES: usize = PAGE_BYTES / 4;
/// Bounds the work for one edit, where entries are too large to fill pages evenly.
const MAX_JOINED_BLOCKS: usize = 4;

pub fn change(before: &Reader, writer: &mut Writer, changes: &[Change]) -> Result<()> {
    for same_kind in changes.chunk_by(|a, b| a.0.kind() == b.0.kind()) {
        let kind = same_kind[0].0.kind();
        let ids: Vec<u64> = same_kind.iter().map(|(new, _)| new.id).collect();
        let decode =
            |content: &[u8], into: &mut Vec<Element>| decode::elements(kind, content, None, into);
        let edit = |index: usize, _| Some(same_kind[index].0).filter(|new| new.visible).cloned();
        rewrite((before, writer), Table::of(kind), &ids, decode, edit)?;
    }
    for same_table in changed_links(changes, index::push_links).chunk_by(|a, b| a.0.0 == b.0.0) {
        change_index(before, writer, same_table)?;
    }

    let mut gained = Counts::default();
    let mut lost = Counts::default();
    for (new, old) in changes {
        count(&mut gained, new);
        old.iter().for_each(|old| count(&mut lost, old));
    }
    for (key, (gained, lost)) in COUNT_KEYS.into_iter().zip(gained.into_iter().zip(lost)) {
        writer.set_metadata(
            key,
            stored_count(before, key)?.saturating_add(gained).saturating_sub(lost),
        )?;
    }
    Ok(())
}

fn change_index(before: &Reader, writer: &mut Writer, changes: &[(Link, bool)]) -> Result<()> {
    let by_child: Vec<_> = changes.chunk_by(|a, b| a.0.1 == b.0.1).collect();
    let children: Vec<u64> = by_child.iter().map(|same| same[0].0.1).collect();
    // Reading the pages first lets the reads overlap.
    let table = changes[0].0.0;
    for_each_block(before, table, &children, |_, _| Some(()))?;
    let decode = |content: &[u8], into: &mut Vec<Parents>| {
        index::decode(content, |child, ids| into.push(Parents { child, ids: ids.to_vec() }))
    };
    let edit = |index: usize, old: Option<Parents>| {
        let mut ids = BTreeSet::from_iter(old.into_iter().flat_map(|old| old.ids));
        for &((_, _, parent), comes) in by_child[index] {
            if comes {
                ids.insert(parent)
            } else {
                ids.remove(&parent)
            };
        }
        (!ids.is_empty()).then(|| Parents { child: children[index], ids: Vec::from_iter(ids) })
    };
    rewrite((before, writer), table, &children, decode, edit)
}

/// For each of the sorted `ids`, `edit` gets its index and its entry, and returns the new entry.
fn rewrite<E: Entry>(
    (before, writer): (&Reader, &mut Writer),
    table: Table,
    ids: &[u64],
    decode: impl Fn(&[u8], &mut Vec<E>) -> Option<()>,
    edit: impl Fn(usize, Option<E>) -> Option<E>,
) -> Result<()> {
    let mut cursor = before.cursor(table)?;
    let last = cursor.last_row()?;
    let mut done = 0;
    while done < ids.len() {
        let mut entries = Vec::new();
        let mut from = ids[done];
        let mut joined = 0;
        let blocks = loop {
            let row = cursor.seek_from(from)?.or(last);
            let mut stored = Vec::new();
            if let Some((key, bytes)) = row {
                before.sound(block::open(key, bytes, |content| decode(content, &mut stored)))?;
                writer.delete(table, key, None)?;
            }
            // The last block also takes the ids after it.
            let key = row.map(|row| row.0).filter(|&key| Some(key) != last.map(|last| last.0));
            let mut stored = stored.into_iter().peekable();
            while let Some(&id) = ids.get(done).filter(|&&id| key.is_none_or(|key| id <= key)) {
                entries.extend(std::iter::from_fn(|| stored.next_if(|entry| entry.id() < id)));
                entries.extend(edit(done, stored.next_if(|entry| entry.id() == id)));
                done += 1;
            }
            entries.extend(stored);
            let Some(key) = key else { break pack_end(&entries) };
            from = key.saturating_add(1);
            joined += 1;
            let blocks = pack(&entries, PAGE_BYTES);
            if waste(&blocks) <= blocks.len() * SLACK_BYTES || joined == MAX_JOINED_BLOCKS {
                break level(&entries, blocks);
            }
        };
        for block in blocks {
            writer.put(table, &block.key.to_ne_bytes(), &block.bytes)?;
        }
    }
    Ok(())
}

fn pack_end(entries: &[impl Entry]) -> Vec<Block> {
    let tight = pack(entries, PAGE_BYTES);
    if tight.len() > 1 { pack(entries, ROOMY_BYTES) } else { tight }
}

fn waste(blocks: &[Block]) -> usize {
    blocks.iter().map(|block| PAGE_BYTES.saturating_sub(block.bytes.len())).sum()
}

/// Spreads the free room of `tight` over all its blocks, if that takes no more of them.
fn level(entries: &[impl Entry], tight: Vec<Block>) -> Vec<Block> {
    if tight.len() < 2 {
        return tight;
    }
    // Each block writes its texts anew, so a part of the room is kept back.
    let even = pack(entries, PAGE_BYTES - waste(&tight) / tight.len() * 7 / 8);
    if even.len() > tight.len() { tight } else { even }
}
