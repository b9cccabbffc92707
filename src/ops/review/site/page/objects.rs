//! A changeset's objects, in the order in which a reviewer wants them, with repeats folded.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::notes::{self, Row};
use super::shapes::{Drawing, Point, Shapes};
use crate::format::summary::Flag;
use crate::model::{Action, Key, Kind};
use crate::ops::review::picture::Role;
use crate::ops::review::summary::flags::{is_bookkeeping, is_main_key};

/// Objects with the very same changes are folded from this many on.
const LEAST_REPEATS: usize = 3;

pub struct Object {
    pub key: Key,
    pub role: Role,
    pub name: Option<String>,
    /// The tag that says what it is.
    pub kind: Option<String>,
    pub flags: Vec<String>,
    /// What changed besides its tags.
    pub notes: Vec<String>,
    pub unchanged: Vec<(String, String)>,
    /// The end of an address at OpenStreetMap.
    pub place: String,
    middle: Option<Point>,
}

/// One object, or several to which the same was done.
pub struct Group {
    pub rows: Vec<Row>,
    pub objects: Vec<Object>,
}

pub struct Body {
    pub groups: Vec<Group>,
    pub drawing: Drawing,
    /// Where the objects are, the most telling first.
    pub places: Vec<Point>,
}

/// An object whose notes must be seen is like no other, by its key.
type Likeness = (Role, Kind, Vec<Row>, Option<Key>);

#[derive(Default)]
pub struct BodyBuilder {
    alike: BTreeMap<Likeness, Vec<Object>>,
    shapes: Shapes,
}

impl BodyBuilder {
    pub fn add(&mut self, action: &Action, flags: &[Flag]) {
        let (key, role, rows) = (action.key(), Role::of(action), notes::rows(action));
        let (notes, is_notable) = notes::describe(action);
        let tags = || {
            [&action.new].into_iter().chain(&action.old).flat_map(|side| side.element.tags.iter())
        };
        let (middle, place) = self.shapes.add(action, role, !flags.is_empty());
        let changed = action.tag_changes();
        let unchanged =
            action.new.element.tags.iter().filter(|(key, _)| !changed.contains_key(key));
        let object = Object {
            key,
            role,
            name: tags().find(|(key, _)| *key == "name").map(|(_, name)| name.to_owned()),
            kind: tags()
                .find(|(key, _)| is_main_key(key))
                .map(|(key, value)| format!("{key}={value}")),
            flags: flags.iter().map(|flag| flag.flag.clone()).collect(),
            notes,
            unchanged: unchanged.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            place,
            middle,
        };
        let stands_alone = is_notable || role == Role::Parent && !flags.is_empty();
        self.alike
            .entry((role, key.kind, rows, stands_alone.then_some(key)))
            .or_default()
            .push(object);
    }

    pub fn finish(self) -> Body {
        let mut groups = Vec::new();
        for ((_, _, rows, alone), objects) in self.alike {
            if objects.len() >= LEAST_REPEATS {
                groups.push((alone.is_some(), Group { rows, objects }));
            } else {
                groups.extend(objects.into_iter().map(|object| {
                    (alone.is_some(), Group { rows: rows.clone(), objects: vec![object] })
                }));
            }
        }
        // Changes to what stays on the map hide best, and deletions can be many.
        groups.sort_by_cached_key(|(is_notable, Group { rows, objects })| {
            let is_flagged = objects.iter().any(|object| !object.flags.is_empty());
            let is_dull = rows.iter().all(|row| is_bookkeeping(&row.key));
            let role = [Role::Modified, Role::Deleted, Role::Created, Role::Parent]
                .iter()
                .position(|role| *role == objects[0].role);
            (
                Reverse(is_flagged || *is_notable),
                is_dull,
                role,
                objects[0].unchanged.is_empty(),
                objects[0].key,
            )
        });
        let groups = Vec::from_iter(groups.into_iter().map(|(_, group)| group));
        let is_local =
            |object: &&Object| object.role != Role::Parent || object.key.kind == Kind::Way;
        let places = groups
            .iter()
            .flat_map(|group| &group.objects)
            .filter(is_local)
            .filter_map(|object| object.middle)
            .collect();
        Body { groups, drawing: self.shapes.finish(), places }
    }
}

impl Body {
    /// As when its own edits lie outside the area.
    pub fn has_only_parents(&self) -> bool {
        !self.groups.is_empty()
            && self.groups.iter().all(|group| group.objects[0].role == Role::Parent)
    }
}
