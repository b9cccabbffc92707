//! One edit as the memory keeps it. `docs/review.md` has the rules for when it is undone.
//!
//! An edit is kept as checksums of what it changed and of what it left. So any two can be compared
//! in whichever order they come, as they do from backfills side by side.

use super::{numbers, seconds};
use crate::format::summary::State;
use crate::model::{self, Action, Element};

const UNDO_SECONDS: u32 = 90 * 86_400;
/// A page is written again for a later edit of its object only if that is among the next few.
pub const NEIGHBOURS: usize = 3;
/// Nor is that of a changeset with more edits than this.
pub const MAX_WATCHED_EDITS: u64 = 500;
/// The checksum of a tag that is not there.
const ABSENT: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Created,
    Deleted,
    Modified,
    /// It changed nothing, or what it changed is withdrawn.
    Idle,
}

pub struct Edit {
    pub(super) object: Object,
    pub changeset: u32,
    pub version: u32,
    pub(super) uid: u32,
    pub time: u32,
    pub(super) verb: Verb,
    /// It is no thing of its own, such as a way's untagged node.
    pub(super) is_part: bool,
    /// It is a piece of a split, a join or a replacement.
    has_kin: bool,
    /// Of the position or the members, before and after.
    bodies: [u32; 2],
    /// Each changed key with its old value.
    changed: Vec<[u32; 2]>,
    /// Sorted.
    tags: Vec<[u32; 2]>,
}

/// The type above the id.
pub(super) type Object = [u8; 8];

pub(super) fn object(key: model::Key) -> Object {
    ((key.kind as u64) << 62 | key.id).to_be_bytes()
}

fn checksum(bytes: &[u8]) -> u32 {
    crate::sys::checksum(bytes).max(ABSENT + 1)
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
    pub fn of(action: &Action, changeset: u32, is_part: bool, has_kin: bool) -> Option<Edit> {
        let new = &action.new.element;
        if action.is_parent() || new.author.changeset != changeset {
            return None;
        }
        let pair = |key: &str, value: Option<&str>| {
            [checksum(key.as_bytes()), value.map_or(ABSENT, |value| checksum(value.as_bytes()))]
        };
        // Nothing comes before version 1, so what it holds is never compared.
        let tags = new.tags.iter().filter(|_| new.version != 1 || action.old.is_some());
        let mut tags = Vec::from_iter(tags.map(|(key, value)| pair(key, Some(value))));
        tags.sort_unstable();
        let (mut changed, mut bodies) =
            (Vec::new(), [if action.old.is_none() && new.version == 1 { 0 } else { body(new) }; 2]);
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
            is_part,
            has_kin,
            bodies,
            changed,
            tags,
        })
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let shape = u32::from(self.is_part) << 31
            | u32::from(self.has_kin) << 30
            | (self.changed.len() as u32) << 2
            | self.verb as u32;
        let head = [self.version, self.uid, self.time, shape, self.bodies[0], self.bodies[1]];
        head.into_iter()
            .chain(self.changed.iter().chain(&self.tags).flatten().copied())
            .flat_map(u32::to_be_bytes)
            .collect()
    }

    pub(super) fn from_bytes(object: Object, changeset: u32, bytes: &[u8]) -> Option<Edit> {
        let words = Vec::from_iter(numbers(bytes));
        let (&[version, uid, time, shape, before, after], pairs) = words.split_first_chunk()?;
        let (changed, tags) = pairs.as_chunks().0.split_at_checked((shape << 2 >> 4) as usize)?;
        let verb = [Verb::Created, Verb::Deleted, Verb::Modified, Verb::Idle][shape as usize & 3];
        let (changed, tags) = (changed.to_vec(), tags.to_vec());
        Some(Edit {
            object,
            changeset,
            version,
            uid,
            time,
            verb,
            is_part: shape >> 31 == 1,
            has_kin: shape >> 30 & 1 == 1,
            bodies: [before, after],
            changed,
            tags,
        })
    }

    pub(super) fn is_first_version(&self) -> bool {
        self.verb == Verb::Created && self.version == 1
    }

    /// Whether it has a say in its changeset's state. A way's new or deleted nodes go with the way.
    pub(super) fn counts(&self) -> bool {
        self.verb == Verb::Modified || self.verb != Verb::Idle && !self.is_part
    }

    /// For each tag and shape that it modified, whether `later` has the old one again.
    fn put_back(&self, later: &Edit) -> impl Iterator<Item = bool> {
        let value = |key| {
            later
                .tags
                .binary_search_by_key(&key, |tag| tag[0])
                .map_or(ABSENT, |at| later.tags[at][1])
        };
        let shape = (self.bodies[0] != self.bodies[1]).then_some(later.bodies[1] == self.bodies[0]);
        self.changed.iter().map(move |&[key, old]| value(key) == old).chain(shape)
    }

    pub(super) fn is_undone_by(&self, later: &Edit) -> bool {
        let exists = later.verb != Verb::Deleted;
        later.version > self.version
            && later.time <= self.time.saturating_add(UNDO_SECONDS)
            && match self.verb {
                Verb::Idle => false,
                Verb::Created => !exists,
                Verb::Deleted => exists,
                Verb::Modified => exists && self.put_back(later).all(|is_back| is_back),
            }
    }

    /// By the `newest` edit of its object.
    pub(super) fn state(&self, newest: &Edit) -> State {
        let undone_if = |is_undone| if is_undone { State::Undone } else { State::Stands };
        match (self.verb, newest.verb) {
            _ if newest.version <= self.version => State::Stands,
            (Verb::Deleted, verb) => undone_if(verb != Verb::Deleted),
            // What was joined to another object, or replaced by it, lives on in that.
            (_, Verb::Deleted) => {
                undone_if(!newest.has_kin || self.has_kin && self.verb == Verb::Created)
            }
            (Verb::Modified, _) => {
                self.put_back(newest).map(undone_if).reduce(State::and).unwrap_or(State::Stands)
            }
            _ => State::Stands,
        }
    }
}
