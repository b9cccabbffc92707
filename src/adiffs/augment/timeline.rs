//! A change file's versions as chains over the database, which gives the map as it stood before
//! any edit without a copy of it (rules 1 and 6 of `docs/adiff.md`).
//!
//! Timestamps have whole seconds. Within one, the order of two changesets is a guess: the lower id
//! goes first.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::base::model::{Element, Key, moments};
use crate::database::known::{self, StoredElements};
use crate::database::osmx::Snapshot;

/// A place in the order of edits. The map "at" position n is the one before edit n.
pub type Position = u32;

pub struct Timeline {
    /// By element and version.
    versions: Vec<Element>,
    /// Where each of `versions` stands in the order of edits.
    positions: Vec<Position>,
    /// The index in `versions` of the edit at each position.
    order: Vec<u32>,
    /// Each element's stretch of `versions`. With the keys in it, the table would be three times as large.
    chains: HashTable<Range<u32>>,
    stored: StoredElements,
    pub skipped: usize,
    /// The changesets of the versions that the database had already.
    pub skipped_changesets: BTreeSet<u32>,
}

impl Timeline {
    pub fn new(mut versions: Vec<Element>, snapshot: &Snapshot) -> Result<Timeline> {
        known::sort_versions(&mut versions);
        let mut stored = StoredElements::default();
        known::load(snapshot, versions.iter().map(Element::key), &mut stored)?;
        let same_element = |a: &Element, b: &Element| a.key() == b.key();
        let mut moments: Vec<_> = versions.chunk_by(same_element).flat_map(moments).collect();
        let news = known::news(&versions, &stored);
        let in_database = |version: &&Element| {
            stored.get(&version.key()).is_some_and(|stored| stored.rank() >= version.rank())
        };
        let skipped_changesets =
            versions.iter().filter(in_database).map(|version| version.author.changeset).collect();
        known::keep_flagged(&mut versions, &news);
        known::keep_flagged(&mut moments, &news);

        let mut order: Vec<u32> = (0..versions.len() as u32).collect();
        order.sort_by_key(|&index| moments[index as usize]);
        let mut positions = vec![0; order.len()];
        (0..).zip(&order).for_each(|(position, &index)| positions[index as usize] = position);
        drop(moments);
        let mut chains = HashTable::with_capacity(versions.chunk_by(same_element).count());
        let hash =
            |chain: &Range<u32>| FxBuildHasher.hash_one(versions[chain.start as usize].key());
        let mut start = 0;
        for chain in versions.chunk_by(same_element) {
            let chain = start..start + chain.len() as u32;
            start = chain.end;
            chains.insert_unique(hash(&chain), chain, hash);
        }
        let skipped = news.len() - versions.len();
        Ok(Timeline { versions, positions, order, chains, stored, skipped, skipped_changesets })
    }

    /// Makes more of the database visible. `keys` are sorted.
    pub fn load(&mut self, snapshot: &Snapshot, keys: impl Iterator<Item = Key>) -> Result<()> {
        let unedited = Vec::from_iter(keys.filter(|&key| self.chain(key).is_empty()));
        known::load(snapshot, unedited.into_iter(), &mut self.stored)
    }

    /// The edits in the order in which they happened.
    pub fn edits(&self) -> impl Iterator<Item = (Position, &Element)> {
        (0..).zip(self.order.iter().map(|&index| &self.versions[index as usize]))
    }

    /// The edited elements, in order.
    pub fn edited(&self) -> impl Iterator<Item = Key> {
        self.versions.chunk_by(|a, b| a.key() == b.key()).map(|chain| chain[0].key())
    }

    /// Whether `at` can answer for this element.
    pub fn covers(&self, key: Key) -> bool {
        !self.chain(key).is_empty() || self.stored.contains_key(&key)
    }

    /// Every version that `at` can return for this element.
    pub fn versions_of(&self, key: Key) -> impl Iterator<Item = &Element> {
        self.stored.get(&key).map(Box::as_ref).into_iter().chain(&self.versions[self.chain(key)])
    }

    /// The version in force at `position`, which may be a tombstone, and the positions for which
    /// that is the answer.
    pub fn at(&self, key: Key, position: Position) -> (Option<&Element>, RangeInclusive<Position>) {
        let chain = self.chain(key);
        let positions = &self.positions[chain.clone()];
        let done = positions.partition_point(|&edit| edit < position);
        let until = positions.get(done).copied().unwrap_or(Position::MAX);
        match done.checked_sub(1) {
            Some(last) => (Some(&self.versions[chain.start + last]), positions[last] + 1..=until),
            None => (self.stored.get(&key).map(Box::as_ref), 0..=until),
        }
    }

    /// The element's own edits at these positions.
    pub fn edits_of(&self, key: Key, positions: RangeInclusive<Position>) -> &[Element] {
        let chain = self.chain(key);
        let before = |limit| {
            chain.start + self.positions[chain.clone()].partition_point(|&edit| edit < limit)
        };
        &self.versions[before(*positions.start())..before(positions.end() + 1)]
    }

    pub fn live_at(&self, key: Key, position: Position) -> Option<&Element> {
        self.at(key, position).0.filter(|element| element.visible)
    }

    fn chain(&self, key: Key) -> Range<usize> {
        let is_its = |chain: &Range<u32>| self.versions[chain.start as usize].key() == key;
        self.chains
            .find(FxBuildHasher.hash_one(key), is_its)
            .map_or(0..0, |chain| chain.start as usize..chain.end as usize)
    }
}
