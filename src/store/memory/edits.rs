//! Who has edited each object lately, and which edits were undone. `docs/review.md` has the rule.
//!
//! An edit is kept as checksums of what it changed and of what it left. So any two can be compared
//! in whichever order they come, as they do from backfills side by side.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use flate2::Crc;

use super::{Key, Memory, Table, number, numbers, seconds};
use crate::model::{self, Action, Element, Time};

const UNDO_SECONDS: u32 = 90 * 86_400;
/// A page is written again for a later edit of its object only if that is among the next few.
pub const NEIGHBOURS: usize = 3;
/// The checksum of a tag that is not there.
const ABSENT: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Created,
    Deleted,
    Modified,
    /// It changed nothing, or what it changed is withdrawn.
    Idle,
}

pub struct Edit {
    object: Object,
    pub changeset: u32,
    pub version: u32,
    uid: u32,
    pub time: u32,
    verb: Verb,
    /// Of the position or the members, before and after.
    bodies: [u32; 2],
    /// Each changed key with its old value.
    changed: Vec<[u32; 2]>,
    /// Sorted.
    tags: Vec<[u32; 2]>,
}

/// The type above the id.
type Object = [u8; 8];

fn object(key: model::Key) -> Object {
    ((key.kind as u64) << 62 | key.id).to_be_bytes()
}

fn checksum(bytes: &[u8]) -> u32 {
    let mut sum = Crc::new();
    sum.update(bytes);
    sum.sum().max(ABSENT + 1)
}

fn body(element: &Element) -> u32 {
    let mut bytes = Vec::from_iter(
        element.location().iter().flat_map(|at| [at.lon, at.lat]).flat_map(i32::to_le_bytes),
    );
    bytes.extend(element.children().flat_map(object));
    bytes.extend(element.members().iter().flat_map(|member| member.role().bytes().chain([0])));
    checksum(&bytes)
}

impl Edit {
    /// None for what the changeset did not edit itself.
    pub fn of(action: &Action, changeset: u32) -> Option<Edit> {
        let new = &action.new.element;
        if action.is_parent() || new.author.changeset != changeset || new.author.uid == 0 {
            return None;
        }
        let pair = |key: &str, value: Option<&str>| {
            [checksum(key.as_bytes()), value.map_or(ABSENT, |value| checksum(value.as_bytes()))]
        };
        let mut tags = Vec::from_iter(new.tags.iter().map(|(key, value)| pair(key, Some(value))));
        tags.sort_unstable();
        let (mut changed, mut bodies) = (Vec::new(), [body(new); 2]);
        let verb = match action.sides() {
            (None, _) => Verb::Created,
            (_, None) => Verb::Deleted,
            _ if action.has_hidden_side() => Verb::Idle,
            (Some(old), _) => {
                let changes =
                    action.tag_changes().into_iter().filter(|(key, _)| *key != "created_by");
                changed.extend(changes.map(|(key, [old, _])| pair(key, old)));
                bodies[0] = body(&old.element);
                if changed.is_empty() && bodies[0] == bodies[1] {
                    Verb::Idle
                } else {
                    Verb::Modified
                }
            }
        };
        let (version, uid, time) = (new.version, new.author.uid, seconds(new.author.timestamp));
        Some(Edit {
            object: object(new.key()),
            changeset,
            version,
            uid,
            time,
            verb,
            bodies,
            changed,
            tags,
        })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let shape = (self.changed.len() as u32) << 2 | self.verb as u32;
        let head = [self.version, self.uid, self.time, shape, self.bodies[0], self.bodies[1]];
        head.into_iter()
            .chain(self.changed.iter().chain(&self.tags).flatten().copied())
            .flat_map(u32::to_be_bytes)
            .collect()
    }

    fn from_bytes(object: Object, changeset: u32, bytes: &[u8]) -> Option<Edit> {
        let words = Vec::from_iter(numbers(bytes));
        let (&[version, uid, time, shape, before, after], pairs) = words.split_first_chunk()?;
        let (changed, tags) = pairs.as_chunks().0.split_at_checked(shape as usize >> 2)?;
        let verb = [Verb::Created, Verb::Deleted, Verb::Modified, Verb::Idle][shape as usize & 3];
        let (changed, tags) = (changed.to_vec(), tags.to_vec());
        Some(Edit {
            object,
            changeset,
            version,
            uid,
            time,
            verb,
            bodies: [before, after],
            changed,
            tags,
        })
    }

    fn is_undone_by(&self, later: &Edit) -> bool {
        let value = |key| {
            later
                .tags
                .binary_search_by_key(&key, |tag| tag[0])
                .map_or(ABSENT, |at| later.tags[at][1])
        };
        let stands = later.verb != Verb::Deleted;
        later.version > self.version
            && later.time <= self.time.saturating_add(UNDO_SECONDS)
            && match self.verb {
                Verb::Idle => false,
                Verb::Created => !stands,
                Verb::Deleted => stands,
                Verb::Modified => {
                    stands
                        && self.changed.iter().all(|&[key, old]| value(key) == old)
                        && (self.bodies[0] == self.bodies[1] || later.bodies[1] == self.bodies[0])
                }
            }
    }
}

fn edit_key(object: &Object, changeset: u32) -> Key {
    Table::Edits.key().and_bytes(object).and(changeset)
}

impl Memory<'_> {
    /// The remembered edits of an object, by version.
    pub fn history(&self, key: model::Key) -> Result<Vec<Edit>> {
        self.chain(object(key))
    }

    fn chain(&self, object: Object) -> Result<Vec<Edit>> {
        let prefix = Table::Edits.key().and_bytes(&object);
        let mut chain =
            self.collect(&prefix, |rest, bytes| Edit::from_bytes(object, number(rest, 0), bytes))?;
        chain.sort_by_key(|edit| edit.version);
        Ok(chain)
    }

    fn objects(&self, changeset: u32) -> Result<Vec<Object>> {
        Ok(self.bytes(&Table::Objects.of(changeset))?.unwrap_or_default().as_chunks().0.to_vec())
    }

    /// Puts `edits` in the place of all that is remembered of the changeset, whose record must be
    /// there. The others whose files must tell of it become stale: those it reverts, and those
    /// that edited the same objects within `neighbour_seconds`.
    pub fn set_edits(
        &mut self,
        changeset: u32,
        edits: &[Edit],
        neighbour_seconds: Option<u32>,
    ) -> Result<()> {
        let objects = BTreeSet::from_iter(edits.iter().map(|edit| edit.object));
        let mut changed = Vec::from_iter(
            self.objects(changeset)?.into_iter().filter(|object| !objects.contains(object)),
        );
        for object in &changed {
            self.delete(&edit_key(object, changeset))?;
            self.delete(&Table::Undone.of(changeset).and_bytes(object))?;
        }
        for edit in edits {
            changed.extend(
                self.put_bytes(&edit_key(&edit.object, changeset), &edit.to_bytes())?
                    .then_some(edit.object),
            );
        }
        if changed.is_empty() {
            return Ok(());
        }
        self.put_bytes(&Table::Objects.of(changeset), Vec::from_iter(objects).as_flattened())?;
        if let Some(mut record) = self.record(changeset)? {
            record.edits = edits.iter().filter(|edit| edit.verb != Verb::Idle).count() as u32;
            self.put(&Table::Records.of(changeset), &record)?;
        }
        let (mut judged, mut stale) = (BTreeSet::from([changeset]), BTreeSet::new());
        for object in changed {
            let chain = self.chain(object)?;
            let ours = chain.iter().position(|edit| edit.changeset == changeset);
            for (index, edit) in chain.iter().enumerate() {
                let is_near = |(ours, seconds): (usize, u32)| {
                    index.abs_diff(ours) <= NEIGHBOURS
                        && (index > ours || chain[ours].time <= edit.time.saturating_add(seconds))
                };
                stale.extend(
                    (ours.is_none() || ours.zip(neighbour_seconds).is_some_and(is_near))
                        .then_some(edit.changeset),
                );
                // Whoever undoes an edit first counts, even its own author.
                let key = Table::Undone.of(edit.changeset).and_bytes(&object);
                let was_ours =
                    self.bytes(&key)?.is_some_and(|undoer| number(undoer, 0) == changeset);
                if Some(index) == ours
                    || was_ours
                    || ours.is_some_and(|ours| edit.is_undone_by(&chain[ours]))
                {
                    let is_news =
                        match chain[index + 1..].iter().find(|later| edit.is_undone_by(later)) {
                            Some(undoer) => self.put_bytes(
                                &key,
                                [undoer.changeset, undoer.uid].map(u32::to_be_bytes).as_flattened(),
                            )?,
                            None => self.delete(&key)?,
                        };
                    judged.extend(is_news.then_some(edit.changeset));
                }
            }
        }
        stale.into_iter().try_for_each(|other| self.mark_stale(other))?;
        judged.into_iter().try_for_each(|other| self.judge(other))
    }

    /// A changeset is reverted if one other mapper undid over half of its edits.
    fn judge(&mut self, changeset: u32) -> Result<()> {
        let Some(mut record) = self.record(changeset)? else { return Ok(()) };
        let mut by_mapper = BTreeMap::<u32, Vec<u32>>::new();
        for (undoer, uid) in self
            .collect(&Table::Undone.of(changeset), |_, by| Some((number(by, 0), number(by, 1))))?
        {
            by_mapper.entry(uid).or_default().push(undoer);
        }
        let is_most = |(uid, undone): &(u32, Vec<u32>)| {
            Some(*uid) != record.summary.uid && 2 * undone.len() > record.edits as usize
        };
        let now = BTreeSet::from_iter(
            by_mapper.into_iter().find(is_most).into_iter().flat_map(|(_, undoers)| undoers),
        );
        let before = BTreeSet::from_iter(record.reverted_by.iter().copied());
        for &undoer in now.symmetric_difference(&before) {
            if let Some(mut other) = self.record(undoer)? {
                other.reverts.retain(|reverted| *reverted != changeset);
                other.reverts.extend(now.contains(&undoer).then_some(changeset));
                other.reverts.sort_unstable();
                self.put(&Table::Records.of(undoer), &other)?;
                self.mark_stale(undoer)?;
            }
        }
        if now != before {
            record.reverted_by = Vec::from_iter(now);
            self.put(&Table::Records.of(changeset), &record)?;
            self.mark_stale(changeset)?;
        }
        Ok(())
    }

    /// Drops a changeset's edits, and keeps what was concluded from them.
    pub fn expire_edits(&mut self, changeset: u32, limit: Time) -> Result<bool> {
        if self.record(changeset)?.is_some_and(|record| record.summary.end >= Some(limit)) {
            return Ok(false);
        }
        for object in self.objects(changeset)? {
            self.delete(&edit_key(&object, changeset))?;
        }
        self.delete_all(&Table::Undone.of(changeset))?;
        self.delete(&Table::Objects.of(changeset)).map(|_| true)
    }
}
