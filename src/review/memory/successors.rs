//! Which objects took over another's ground or place, so that an edit's fate can follow the thing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Memory;
use super::edits::{Edit, Object};
use super::stored::Encoding;
use super::table::{Table, TableId};
use crate::base::model::Key;
use crate::base::sys::order::map_of;

/// By an object, the changeset in which its successor took over, and that successor.
const SUCCESSORS: Table<(Object, u32, Object), Handover> = Table::new(TableId::Successors);
/// The same links from the other end: by the successor, the changeset and the object.
const ORIGINS: Table<(Object, u32, Object), ()> = Table::new(TableId::Origins);
/// The objects and successors that each pair of changesets links.
const LINKS: Table<Between, Vec<(Object, Object)>> = Table::new(TableId::Links);

/// Bounds the walk from one object, which a long road's splits and joins would lead all over town.
const MAX_RELATIVES: usize = 64;

pub struct Link {
    pub origin: Key,
    /// The origin's version that gave the ground up.
    pub given_with: u32,
    pub successor: Key,
    /// The successor's version that took it.
    pub taken_with: u32,
}

/// The changeset in which successors took over, and the one in which their origins gave up.
pub type Between = (u32, u32);

pub type Links = BTreeMap<Between, Vec<Link>>;

/// What is stored of a link besides its two objects.
struct Handover {
    given_with: u32,
    taken_with: u32,
    /// The successor is a new drawing, by a later changeset, of what was deleted.
    is_redrawn: bool,
}

impl Encoding for Handover {
    fn write(&self, bytes: &mut Vec<u8>) {
        (self.given_with, self.taken_with, u32::from(self.is_redrawn)).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Handover> {
        Some(Handover {
            given_with: u32::read(bytes)?,
            taken_with: u32::read(bytes)?,
            is_redrawn: u32::read(bytes)? == 1,
        })
    }
}

/// A successor of an object, or of one of its successors.
pub(super) struct Descendant {
    /// The object's version with which the ground left it.
    pub left_with: u32,
    /// The changeset that drew it again, if that is how it came.
    pub redrawn_by: Option<u32>,
    pub chain: Vec<Edit>,
}

impl Memory<'_> {
    /// An empty list for each that holds links to a changeset's successors. Storing that drops them.
    pub fn no_links(&self, changeset: u32) -> Result<Links> {
        let givers = self.keys(&LINKS.of(changeset))?.into_iter();
        Ok(map_of(givers.map(|giver| ((changeset, giver), Vec::new()))))
    }

    /// Puts each list in the place of the stored one. Returns the origins of the links that came or went.
    pub(super) fn store_links(&mut self, links: &Links) -> Result<Vec<Object>> {
        let mut changed = Vec::new();
        for (between, links) in links {
            changed.extend(self.store_list(*between, links)?);
        }
        Ok(changed)
    }

    fn store_list(&mut self, between: Between, links: &[Link]) -> Result<Vec<Object>> {
        let (changeset, giver) = between;
        let mut wanted = BTreeMap::new();
        for &Link { origin, given_with, successor, taken_with } in links {
            let handover = Handover { given_with, taken_with, is_redrawn: changeset != giver };
            wanted.insert((Object::of(origin), Object::of(successor)), handover);
        }
        let mut changed = Vec::new();
        for (origin, successor) in self.get(&LINKS, between)?.unwrap_or_default() {
            if !wanted.contains_key(&(origin, successor)) {
                let was_there = self.delete(&ORIGINS, (successor, changeset, origin))?
                    | self.delete(&SUCCESSORS, (origin, changeset, successor))?;
                changed.extend(was_there.then_some(origin));
            }
        }
        for (&(origin, successor), handover) in &wanted {
            let is_news = self.mark(&ORIGINS, (successor, changeset, origin))?
                | self.put(&SUCCESSORS, (origin, changeset, successor), handover)?;
            changed.extend(is_news.then_some(origin));
        }
        self.put_list(&LINKS, between, &wanted.into_keys().collect())?;
        Ok(changed)
    }

    /// Those whose ground may now be on one of these `objects`.
    pub(super) fn ancestors(&self, objects: &BTreeSet<Object>) -> Result<BTreeSet<Object>> {
        let mut found = BTreeSet::new();
        for &object in objects {
            let mut waiting = vec![object];
            let most = found.len() + MAX_RELATIVES;
            while let Some(successor) = waiting.pop().filter(|_| found.len() < most) {
                for (_, origin) in self.keys(&ORIGINS.of(successor))? {
                    if found.insert(origin) {
                        waiting.push(origin);
                    }
                }
            }
        }
        Ok(found)
    }

    /// Those that left it with this `version` or a later one.
    pub(super) fn descendants(&self, object: Object, version: u32) -> Result<Vec<Descendant>> {
        let mut found = Vec::new();
        let mut seen = BTreeSet::new();
        for ((changeset, first), handover) in self.entries(&SUCCESSORS.of(object))? {
            let left_with = handover.given_with;
            if left_with < version {
                continue;
            }
            let redrawn_by = handover.is_redrawn.then_some(changeset);
            let mut waiting = vec![(first, handover.taken_with)];
            while let Some((holder, since)) = waiting.pop().filter(|_| found.len() < MAX_RELATIVES)
            {
                if holder == object || !seen.insert((holder, left_with)) {
                    continue;
                }
                for ((_, next), onward) in self.entries(&SUCCESSORS.of(holder))? {
                    // What left the holder before it took this ground is other ground.
                    if onward.given_with > since && !onward.is_redrawn {
                        waiting.push((next, onward.taken_with));
                    }
                }
                found.push(Descendant { left_with, redrawn_by, chain: self.chain(holder)? });
            }
        }
        Ok(found)
    }
}
