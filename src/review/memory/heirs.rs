//! Which objects took over another's ground or place, so that an edit's fate can follow the thing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::edits::{Edit, Object, object};
use super::{Memory, Table, number};
use crate::base::model::Key;

/// Bounds the walk from one object, which a long road's splits and joins would lead all over town.
const MAX_RELATIVES: usize = 64;

/// An object, and its version that gave or took.
pub type Party = (Key, u32);

pub struct Link {
    pub origin: Party,
    pub heir: Party,
}

/// By the changeset in which the heirs took over, and the one in which the objects gave up.
pub type Links = BTreeMap<[u32; 2], Vec<Link>>;

/// An heir of an object, or of one of its heirs.
pub(super) struct Descendant {
    /// The object's version with which the ground left it.
    pub left_with: u32,
    /// The changeset that drew it again, if that is how it came.
    pub redrawn_by: Option<u32>,
    pub chain: Vec<Edit>,
}

/// What follows the table's number in `Table::Heirs` and `Table::Origins`.
type Pair = [u8; 20];

fn pair(first: &[u8], changeset: u32, second: &[u8]) -> Pair {
    let mut pair = [0; 20];
    pair.copy_from_slice(&[first, &changeset.to_be_bytes(), second].concat());
    pair
}

impl Memory<'_> {
    /// What would take the place of all the links to a changeset's heirs, and is empty.
    pub fn no_links(&self, changeset: u32) -> Result<Links> {
        let givers = self.ids(&Table::Links.of(changeset))?.into_iter();
        Ok(givers.map(|giver| ([changeset, giver], Vec::new())).collect())
    }

    /// Puts each group in the place of the stored one. Returns the origins of the links that came or went.
    pub(super) fn store_links(&mut self, links: &Links) -> Result<Vec<Object>> {
        let mut changed = Vec::new();
        for (changesets, links) in links {
            changed.extend(self.store_group(*changesets, links)?);
        }
        Ok(changed)
    }

    fn store_group(&mut self, [changeset, giver]: [u32; 2], links: &[Link]) -> Result<Vec<Object>> {
        let is_redrawn = u32::from(changeset != giver);
        let wanted = BTreeMap::from_iter(links.iter().map(|Link { origin, heir }| {
            let value = [origin.1, heir.1, is_redrawn].map(u32::to_be_bytes);
            ([object(origin.0), object(heir.0)], value)
        }));
        let list = Table::Links.of(changeset).and(giver);
        let known: Vec<[Object; 2]> =
            self.bytes(&list)?.unwrap_or_default().as_chunks::<8>().0.as_chunks().0.to_vec();
        let mut changed = Vec::new();
        for both @ [origin, heir] in BTreeSet::from_iter(known.iter().chain(wanted.keys())) {
            let down = Table::Heirs.key().and_bytes(&pair(origin, changeset, heir));
            let up = Table::Origins.key().and_bytes(&pair(heir, changeset, origin));
            let is_news = match wanted.get(both) {
                Some(value) => self.mark(&up)? | self.put_bytes(&down, value.as_flattened())?,
                None => self.delete(&up)? | self.delete(&down)?,
            };
            changed.extend(is_news.then_some(*origin));
        }
        self.put_list(&list, Vec::from_iter(wanted.into_keys().flatten()).as_flattened())?;
        Ok(changed)
    }

    /// The other objects of the links in one of the two tables, each with its changeset and value.
    fn linked(&self, table: Table, object: Object) -> Result<Vec<(Object, u32, [u32; 3])>> {
        self.collect(&table.key().and_bytes(&object), |rest, value| {
            Some((*rest.last_chunk()?, number(rest, 0), [0, 1, 2].map(|at| number(value, at))))
        })
    }

    /// Those whose ground may now be on one of these `objects`.
    pub(super) fn ancestors(&self, objects: &BTreeSet<Object>) -> Result<BTreeSet<Object>> {
        let mut found = BTreeSet::new();
        for &object in objects {
            let (mut waiting, most) = (vec![object], found.len() + MAX_RELATIVES);
            while let Some(heir) = waiting.pop().filter(|_| found.len() < most) {
                let origins = self.linked(Table::Origins, heir)?.into_iter().map(|link| link.0);
                waiting.extend(origins.filter(|origin| found.insert(*origin)));
            }
        }
        Ok(found)
    }

    /// Those that left it with this `version` or a later one.
    pub(super) fn descendants(&self, object: Object, version: u32) -> Result<Vec<Descendant>> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        for (heir, changeset, [left_with, since, is_redrawn]) in
            self.linked(Table::Heirs, object)?
        {
            if left_with < version {
                continue;
            }
            let redrawn_by = (is_redrawn == 1).then_some(changeset);
            let mut waiting = vec![(heir, since)];
            while let Some((heir, since)) = waiting.pop().filter(|_| found.len() < MAX_RELATIVES) {
                if heir == object || !seen.insert((heir, left_with)) {
                    continue;
                }
                // What left the heir before it took this ground is other ground.
                let links = self.linked(Table::Heirs, heir)?.into_iter();
                let later = links.filter(|(_, _, link)| link[0] > since && link[2] == 0);
                waiting.extend(later.map(|(next, _, link)| (next, link[1])));
                found.push(Descendant { left_with, redrawn_by, chain: self.chain(heir)? });
            }
        }
        Ok(found)
    }
}
