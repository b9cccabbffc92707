//! The database's map. What is read is kept, since a revert is planned again after each veto.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::base::model::{Element, Key, Kind, Time};
use crate::base::sys::parallel::batches;
use crate::database::osmx::Snapshot;

/// Bounds the search for an element that tells when an id was given out.
const MAX_PROBED_IDS: usize = 256;

pub struct Stored<'a> {
    pub snapshot: &'a Snapshot<'a>,
    elements: RefCell<FxHashMap<Key, Option<Element>>>,
    users: RefCell<FxHashMap<Key, Vec<Key>>>,
    ages: RefCell<FxHashMap<(Key, Time), Age>>,
}

/// When an element was first made, compared with some time.
#[derive(Clone, Copy, PartialEq)]
pub enum Age {
    Older,
    Newer,
    Unknown,
}

impl Age {
    fn shown_by(element: &Element, time: Time) -> Option<Age> {
        match element.author.timestamp.known()? < time {
            true => Some(Age::Older),
            false => (element.version == 1).then_some(Age::Newer),
        }
    }
}

/// The sorted ids of each kind.
fn by_kind(keys: impl Iterator<Item = Key>) -> impl Iterator<Item = (Kind, Vec<u64>)> {
    let mut ids = [const { BTreeSet::new() }; Kind::ALL.len()];
    keys.for_each(|key| _ = ids[key.kind as usize].insert(key.id));
    Kind::ALL.into_iter().zip(ids.map(Vec::from_iter)).filter(|(_, ids)| !ids.is_empty())
}

impl<'a> Stored<'a> {
    pub fn new(snapshot: &'a Snapshot<'a>) -> Stored<'a> {
        Stored {
            snapshot,
            elements: Default::default(),
            users: Default::default(),
            ages: Default::default(),
        }
    }

    /// Reads many at once, which is far quicker than one by one.
    pub fn load(&self, keys: impl IntoIterator<Item = Key>) -> Result<()> {
        let mut known = self.elements.borrow_mut();
        let wanted = Vec::from_iter(keys.into_iter().filter(|key| !known.contains_key(key)));
        known.extend(wanted.iter().map(|key| (*key, None)));
        for (kind, ids) in by_kind(wanted.into_iter()) {
            let found = self.snapshot.elements(kind, &ids)?;
            known.extend(found.into_iter().map(|element| (element.key(), Some(element))));
        }
        Ok(())
    }

    /// The same for what uses them.
    pub fn load_users(&self, keys: impl IntoIterator<Item = Key>) -> Result<()> {
        let mut known = self.users.borrow_mut();
        let wanted = Vec::from_iter(keys.into_iter().filter(|key| !known.contains_key(key)));
        known.extend(wanted.iter().map(|key| (*key, Vec::new())));
        for (kind, ids) in by_kind(wanted.into_iter()) {
            for user in [Kind::Way, Kind::Relation] {
                if kind < user || user == Kind::Relation {
                    let add = |key, user| known.entry(key).or_default().push(user);
                    self.snapshot.parents((kind, user), &ids, add)?;
                }
            }
        }
        Ok(())
    }

    pub fn get(&self, key: Key) -> Result<Option<Element>> {
        self.load([key])?;
        Ok(self.elements.borrow()[&key].clone())
    }

    pub fn users(&self, key: Key) -> Result<Vec<Key>> {
        self.load_users([key])?;
        Ok(self.users.borrow()[&key].clone())
    }

    /// The database has only the time of the last edit. But ids are given out in order, so an older
    /// element after it tells, or a newer one before it.
    pub fn age(&self, key: Key, time: Time) -> Result<Age> {
        if let Some(age) = self.ages.borrow().get(&(key, time)) {
            return Ok(*age);
        }
        let age = match self.get(key)?.and_then(|element| Age::shown_by(&element, time)) {
            Some(age) => age,
            None if self.precedes_older(key, time)? => Age::Older,
            None if self.follows_newer(key, time)? => Age::Newer,
            None => Age::Unknown,
        };
        self.ages.borrow_mut().insert((key, time), age);
        Ok(age)
    }

    /// What the first elements with these ids show of themselves.
    fn ages_in(
        &self,
        kind: Kind,
        ids: Range<u64>,
        time: Time,
    ) -> Result<impl Iterator<Item = Result<Age>>> {
        let all = self.snapshot.ids_from(kind.key(ids.start))?;
        let first = all.take_while(move |id| !id.as_ref().is_ok_and(|id| *id >= ids.end));
        Ok(batches(first.take(MAX_PROBED_IDS), 16).flat_map(move |ids| {
            match ids.and_then(|ids| self.snapshot.elements(kind, &ids)) {
                Ok(all) => all.iter().filter_map(|it| Age::shown_by(it, time).map(Ok)).collect(),
                Err(error) => vec![Err(error)],
            }
        }))
    }

    fn precedes_older(&self, key: Key, time: Time) -> Result<bool> {
        let next = self.ages_in(key.kind, key.id..u64::MAX, time)?.next().transpose()?;
        Ok(next == Some(Age::Older))
    }

    /// The database is read only upwards, and a region's ids lie far apart.
    fn follows_newer(&self, key: Key, time: Time) -> Result<bool> {
        for gap in (4..=40).step_by(4).map(|bits| 1 << bits) {
            let before = self.ages_in(key.kind, key.id.saturating_sub(gap)..key.id, time)?;
            if let Some(nearest) = before.last().transpose()? {
                return Ok(nearest == Age::Newer);
            }
        }
        Ok(false)
    }

    /// An id below those of all the nodes that were made since `time`.
    pub fn node_id_at(&self, time: Time) -> Result<u64> {
        let mut id = 0;
        for bit in (0..u64::BITS - 2).rev() {
            if self.precedes_older(Kind::Node.key(id | 1 << bit), time)? {
                id |= 1 << bit;
            }
        }
        Ok(id)
    }
}

/// An edit without a time may be of any time.
pub fn is_edited_since(element: &Element, time: Time) -> bool {
    element.author.timestamp.known().is_none_or(|edited| edited >= time)
}
