//! One edit as the memory keeps it. `docs/review.md` has the rules for when it is undone.
//!
//! An edit is kept as checksums of what it changed and of what it left. So any two can be compared
//! in whichever order they come, as they do from backfills side by side.

use super::stored::{Encoding, seconds};
use crate::base::geometry::flat_metres;
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{self, Action, Element, Location};

const UNDO_SECONDS: u32 = 90 * 86_400;
/// A page is written again for a later edit of its object only if that is among the next few.
pub const NEIGHBOURS: usize = 3;
/// Nor is that of a changeset with more edits than this.
pub const MAX_WATCHED_EDITS: u64 = 500;
/// A node that was moved this far may be put back by hand, to within a third of that.
const DRAGGED_METRES: f64 = 10.0;
const PUT_BACK_METRES: f64 = 5.0;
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
    pub(super) is_component: bool,
    /// It is a piece of a split, a join or a replacement.
    pub(super) has_kin: bool,
    pub(super) is_reversal: bool,
    /// It changed a tag whose meaning depends on the way's direction.
    pub(super) has_directed_tag: bool,
    /// Of the position or the members, before and after.
    bodies: [u32; 2],
    /// Of a node, after and before, where a drag or its mending needs them.
    places: Vec<Location>,
    /// Each changed key with its old value.
    changed: Vec<[u32; 2]>,
    /// Sorted.
    tags: Vec<[u32; 2]>,
}

/// An element's key in one number: the type above the id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Object(pub(super) u64);

impl Object {
    pub(super) fn of(key: model::Key) -> Object {
        Object((key.kind as u64) << 62 | key.id)
    }
}

impl Encoding for Object {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Object> {
        u64::read(bytes).map(Object)
    }
}

/// An edit as it is stored, without its object and its changeset.
pub(super) type EditWords = Vec<u32>;

fn checksum(bytes: &[u8]) -> u32 {
    crate::base::sys::checksum(bytes).max(ABSENT + 1)
}

fn body(element: &Element) -> u32 {
    let mut bytes = Vec::from_iter(
        element.location().iter().flat_map(|at| [at.lon, at.lat]).flat_map(i32::to_le_bytes),
    );
    element.children().for_each(|child| Object::of(child).write(&mut bytes));
    bytes.extend(element.members().iter().flat_map(|member| member.role().bytes().chain([0])));
    checksum(&bytes)
}

/// What an edit is to its changeset, which the action alone does not tell.
pub struct Traits {
    pub is_component: bool,
    pub has_kin: bool,
    pub is_reversal: bool,
    pub has_directed_tag: bool,
}

impl Edit {
    /// None for what the changeset did not edit itself.
    pub fn of(action: &Action, changeset: u32, traits: Traits) -> Option<Edit> {
        let Traits { is_component, has_kin, is_reversal, has_directed_tag } = traits;
        let new = &action.new.element;
        if action.is_parent() || new.author.changeset != changeset {
            return None;
        }
        let pair = |key: &str, value: Option<&str>| {
            [checksum(key.as_bytes()), value.map_or(ABSENT, |value| checksum(value.as_bytes()))]
        };
        // What version 1 holds is compared only with an edit of the object that it came from.
        let tags = new.tags.iter().filter(|_| new.version != 1 || action.old.is_some() || has_kin);
        let mut tags = Vec::from_iter(tags.map(|(key, value)| pair(key, Some(value))));
        tags.sort_unstable();
        let mut changed = Vec::new();
        let mut bodies = [if action.old.is_none() && new.version == 1 { 0 } else { body(new) }; 2];
        let verb = match action.sides() {
            (None, _) => Verb::Created,
            (_, None) => Verb::Deleted,
            _ if action.has_hidden_side() => Verb::Idle,
            (Some(old), _) => {
                let changes =
                    action.tag_changes().into_iter().filter(|(key, _)| *key != "created_by");
                changed.extend(changes.map(|(key, [old, _])| pair(key, old)));
                bodies[Old] = body(&old.element);
                if changed.is_empty() && bodies[Old] == bodies[New] {
                    Verb::Idle
                } else {
                    Verb::Modified
                }
            }
        };
        let [from, to] = Side::BOTH.map(|side| action.side(side)?.element.location());
        let from =
            from.filter(|from| to.is_some_and(|to| flat_metres(*from, to) >= DRAGGED_METRES));
        // Version 2 has no move to put back.
        let to = to.filter(|_| from.is_some() || new.version > 2);
        let places = to.into_iter().chain(from).collect();
        let version = new.version;
        let uid = new.author.uid;
        let time = seconds(new.author.timestamp);
        Some(Edit {
            object: Object::of(new.key()),
            changeset,
            version,
            uid,
            time,
            verb,
            is_component,
            has_kin,
            is_reversal,
            has_directed_tag,
            bodies,
            places,
            changed,
            tags,
        })
    }

    pub(super) fn to_words(&self) -> EditWords {
        let shape = u32::from(self.is_component) << 31
            | u32::from(self.has_kin) << 30
            | (self.places.len() as u32) << 28
            | u32::from(self.is_reversal) << 27
            | u32::from(self.has_directed_tag) << 26
            | (self.changed.len() as u32) << 2
            | self.verb as u32;
        let head = [self.version, self.uid, self.time, shape, self.bodies[Old], self.bodies[New]];
        head.into_iter()
            .chain(self.places.iter().flat_map(|at| [at.lon as u32, at.lat as u32]))
            .chain(self.changed.iter().chain(&self.tags).flatten().copied())
            .collect()
    }

    pub(super) fn from_words(object: Object, changeset: u32, words: &[u32]) -> Option<Edit> {
        let (&[version, uid, time, shape, before, after], pairs) = words.split_first_chunk()?;
        let (places, pairs) = pairs.as_chunks().0.split_at_checked((shape >> 28 & 3) as usize)?;
        let place = |&[lon, lat]: &[u32; 2]| Location { lon: lon as i32, lat: lat as i32 };
        let (changed, tags) = pairs.split_at_checked((shape << 6 >> 8) as usize)?;
        let verb = [Verb::Created, Verb::Deleted, Verb::Modified, Verb::Idle][shape as usize & 3];
        let changed = changed.to_vec();
        let tags = tags.to_vec();
        Some(Edit {
            object,
            changeset,
            version,
            uid,
            time,
            verb,
            is_component: shape >> 31 == 1,
            has_kin: shape >> 30 & 1 == 1,
            is_reversal: shape >> 27 & 1 == 1,
            has_directed_tag: shape >> 26 & 1 == 1,
            bodies: [before, after],
            places: places.iter().map(place).collect(),
            changed,
            tags,
        })
    }

    pub(super) fn is_first_version(&self) -> bool {
        self.verb == Verb::Created && self.version == 1
    }

    /// Whether it has a say in its changeset's state. A way's new or deleted nodes go with the way.
    pub(super) fn counts(&self) -> bool {
        self.verb == Verb::Modified || self.verb != Verb::Idle && !self.is_component
    }

    pub(super) fn reshapes(&self) -> bool {
        self.bodies[Old] != self.bodies[New]
    }

    pub(super) fn is_shape_put_back(&self, later: &Edit) -> bool {
        later.bodies[New] == self.bodies[Old]
    }

    /// Whether it dragged a node, which `later` has about where it was.
    pub(super) fn is_nearly_put_back(&self, later: &Edit) -> bool {
        let ([to, from], [now, ..]) = (&self.places[..], &later.places[..]) else { return false };
        later.version > self.version
            && flat_metres(*from, *now) <= PUT_BACK_METRES.min(flat_metres(*from, *to) / 3.0)
    }

    /// For each tag that it changed, whether `later` has the old one again.
    pub(super) fn tags_put_back(&self, later: &Edit) -> impl Iterator<Item = bool> {
        let value = |key| {
            later
                .tags
                .binary_search_by_key(&key, |tag| tag[0])
                .map_or(ABSENT, |at| later.tags[at][1])
        };
        self.changed.iter().map(move |&[key, old]| value(key) == old)
    }

    pub(super) fn is_undone_by(&self, later: &Edit) -> bool {
        let exists = later.verb != Verb::Deleted;
        later.version > self.version
            && later.time <= self.time.saturating_add(UNDO_SECONDS)
            && match self.verb {
                Verb::Idle => false,
                Verb::Created => !exists,
                Verb::Deleted => exists,
                Verb::Modified => {
                    exists
                        && self.tags_put_back(later).all(|is_back| is_back)
                        && (!self.reshapes() || self.is_shape_put_back(later))
                }
            }
    }
}
