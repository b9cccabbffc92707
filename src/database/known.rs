//! Sets a change file against what the database already has (rule 6 of `docs/adiff.md`).

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::osmx::Snapshot;
use crate::base::model::{Element, Key};

/// Stored elements. Boxed, so that the table's empty slots stay small.
pub type StoredElements = FxHashMap<Key, Box<Element>>;

/// Sorts by element and version, keeping the file's order among repeats.
pub fn sort_versions(versions: &mut [Element]) {
    let order = |version: &Element| (version.key(), version.rank());
    if !versions.is_sorted_by_key(order) {
        versions.sort_by_key(order);
    }
}

/// Adds the stored versions of `keys`, which are sorted and may repeat, to `known`.
pub fn load(
    snapshot: &Snapshot,
    keys: impl Iterator<Item = Key>,
    known: &mut StoredElements,
) -> Result<()> {
    /// Bounds the copy that a lookup returns.
    const BATCH_IDS: usize = 32_768;
    let mut keys: Vec<Key> = keys.filter(|key| !known.contains_key(key)).collect();
    keys.dedup();
    for batch in keys.chunk_by(|a, b| a.kind == b.kind).flat_map(|same| same.chunks(BATCH_IDS)) {
        let ids: Vec<u64> = batch.iter().map(|key| key.id).collect();
        let elements = snapshot.elements(batch[0].kind, &ids)?;
        known.extend(elements.into_iter().map(|element| (element.key(), Box::new(element))));
    }
    Ok(())
}

/// For each of the sorted `versions`, whether it is newer than all that came before it.
pub fn news(versions: &[Element], known: &StoredElements) -> Vec<bool> {
    let mut news = Vec::with_capacity(versions.len());
    for chain in versions.chunk_by(|a, b| a.key() == b.key()) {
        let mut reached = known.get(&chain[0].key()).map(|stored| stored.rank());
        for version in chain {
            news.push(Some(version.rank()) > reached);
            reached = reached.max(Some(version.rank()));
        }
    }
    news
}

/// How many of the sorted, new `versions` do not follow directly on a version that we have.
pub fn count_jumps(versions: &[Element], known: &StoredElements) -> u64 {
    let mut jumps = 0;
    for chain in versions.chunk_by(|a, b| a.key() == b.key()) {
        let mut previous = known.get(&chain[0].key()).map_or(0, |stored| stored.version);
        for version in chain {
            jumps += u64::from(previous > 0 && version.version.saturating_sub(previous) > 1);
            previous = version.version;
        }
    }
    jumps
}

/// Keeps the items whose flag is set.
pub fn keep_flagged<T>(items: &mut Vec<T>, flags: &[bool]) {
    let mut flags = flags.iter();
    items.retain(|_| flags.next() == Some(&true));
}
