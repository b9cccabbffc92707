//! What a page says of a changeset's changes, before anything is known of later ones.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shapes::{Drawing, Shapes};
use crate::base::format::summary::Flag;
use crate::base::model::{Action, Key, Kind, Location, Placed};
use crate::changes::fold::fold;
use crate::changes::picture::Role;
use crate::changes::tables::{Row, Table};
use crate::changes::{Change, Changes, Did, Place, Thing, tags, words};

const MAX_MEMBER_ROWS: usize = 200;

/// One object.
pub struct Entry {
    pub key: Key,
    pub role: Role,
    /// What was done to it, in a word or two.
    pub did: String,
    pub name: Option<String>,
    /// The tag that says what it is.
    pub kind: Option<String>,
    pub flags: Vec<String>,
    /// What changed besides its tags.
    pub notes: Vec<String>,
    /// Without the rows that its group shows.
    pub tables: Vec<Table>,
    pub members: Vec<(Key, Row)>,
    pub more_members: usize,
    pub unchanged: Vec<(String, String)>,
    /// The components of its change, as `n5+2 w9` for nodes 5 to 7 and way 9.
    pub parts: String,
    /// For the first of a change: the objects whose later edits tell whether that stands.
    pub tracked: Vec<Key>,
    pub is_thing: bool,
    pub bbox: Option<[f64; 4]>,
}

pub enum Group {
    /// With a heading if it has several things.
    Change(Option<String>, Vec<Entry>),
    /// With a heading, and the tag changes that all have.
    Folded(String, Vec<Row>, Vec<Entry>),
}

pub struct Body {
    /// What was done, in one line.
    pub headline: String,
    pub groups: Vec<Group>,
    pub drawing: Drawing,
    /// Where the flags and the changes are, the most telling first.
    pub places: Vec<Location>,
    /// The listed members of which the adiff has no tags.
    pub unknown_members: BTreeSet<Key>,
    /// As when its own edits lie outside the area.
    pub has_only_parents: bool,
}

struct Builder<'a> {
    changes: &'a Changes<'a>,
    flags: FxHashMap<Key, Vec<String>>,
    shown: FxHashSet<Key>,
    shapes: Shapes,
    places: Vec<Location>,
    unknown_members: BTreeSet<Key>,
}

impl Body {
    pub fn new(changes: &Changes, flags: &[Flag], headline: String) -> Body {
        let mut by_object = FxHashMap::<Key, Vec<String>>::default();
        for flag in flags {
            by_object.entry(flag.key()).or_default().push(flag.flag.clone());
        }
        let folds = fold(changes, |key| by_object.contains_key(&key));
        let shown = changes.things().map(|thing| thing.action.key()).collect();
        let mut builder = Builder {
            changes,
            flags: by_object,
            shown,
            shapes: Shapes::default(),
            places: Vec::new(),
            unknown_members: BTreeSet::new(),
        };
        flags.iter().for_each(|flag| builder.ring(flag));
        let is_flagged = |action: &&&Action| builder.flags.contains_key(&action.key());
        let followers = changes.all.iter().flat_map(|change| &change.followers);
        let flagged = Vec::from_iter(
            changes.parents.iter().chain(&changes.idle).chain(followers).filter(is_flagged),
        );
        let mut groups = Vec::new();
        for action in flagged {
            groups.extend(builder.bystander(action).map(|entry| Group::Change(None, vec![entry])));
        }
        for fold in folds {
            let entries = fold
                .changes
                .iter()
                .flat_map(|change| builder.change(change, &fold.shared))
                .collect();
            groups.push(match fold.changes[..] {
                [only] => {
                    Group::Change((only.things.len() > 1).then(|| only.did_in_words()), entries)
                }
                ref all => {
                    let farthest =
                        all.iter().map(|change| change.moved_metres()).fold(0.0, f64::max);
                    let moves = if farthest > 0.0 {
                        format!(", by up to {}", words::metres_text(farthest))
                    } else {
                        String::new()
                    };
                    let heading = format!(
                        "The same on {}: {}{moves}",
                        words::counted(all.len(), all[0].key().kind.name()),
                        all[0].did_in_words()
                    );
                    Group::Folded(heading, fold.shared, entries)
                }
            });
        }
        for (actions, words) in [
            (&changes.parents, "Changed by their members"),
            (&changes.idle, "New versions with nothing changed"),
        ] {
            let entries =
                Vec::from_iter(actions.iter().filter_map(|action| builder.bystander(action)));
            groups.extend((!entries.is_empty()).then(|| {
                Group::Folded(format!("{words}: {}", entries.len()), Vec::new(), entries)
            }));
        }
        let actions = changes.edits.actions;
        let has_only_parents = !actions.is_empty() && !actions.iter().any(Action::is_edit);
        let Builder { shapes, places, unknown_members, .. } = builder;
        Body {
            headline,
            groups,
            drawing: shapes.finish(),
            places,
            unknown_members,
            has_only_parents,
        }
    }
}

impl Builder<'_> {
    /// A flag without a place gets its ring wherever its object has or had one.
    fn ring(&mut self, flag: &Flag) {
        let anywhere = || {
            let object = self.changes.edits.get(flag.key())?;
            object.visible_sides().flat_map(Placed::locations).next()
        };
        let units = |degrees: f64| (degrees * 1e7).round() as i64;
        let at = flag.at.and_then(|[lon, lat]| Location::new(units(lon), units(lat)));
        if let Some(spot) = at.or_else(anywhere) {
            self.shapes.add_ring(flag.key(), spot);
            self.places.push(spot);
        }
    }

    fn entry(&self, action: &Action) -> Entry {
        let key = action.key();
        let role = Role::of(action);
        Entry {
            key,
            role,
            did: role.label().into(),
            name: tags::name(action).map(String::from),
            kind: words::kind(action),
            flags: self.flags.get(&key).cloned().unwrap_or_default(),
            notes: Vec::new(),
            tables: Vec::new(),
            members: Vec::new(),
            more_members: 0,
            unchanged: Vec::new(),
            parts: String::new(),
            tracked: Vec::new(),
            is_thing: false,
            bbox: None,
        }
    }

    /// An object that is no thing, unless it is on the page already.
    fn bystander(&mut self, action: &Action) -> Option<Entry> {
        self.shown.insert(action.key()).then_some(())?;
        let mut entry = self.entry(action);
        let place = Place::of_parent(action);
        let is_flagged = !entry.flags.is_empty();
        entry.notes.extend(
            words::moved_metres(action)
                .map(|metres| format!("moved {}", words::metres_text(metres))),
        );
        let is_whole = action.key().kind != Kind::Relation || is_flagged && place.bbox().is_none();
        self.shapes.add(action, is_whole, &place);
        let place = place.or_whole(action);
        self.shapes.frame(&place, is_flagged);
        entry.bbox = place.bbox().filter(|_| is_flagged);
        self.places
            .extend(place.locations().next().filter(|_| is_flagged || self.changes.all.is_empty()));
        Some(entry)
    }

    fn change(&mut self, change: &Change, shared: &[Row]) -> Vec<Entry> {
        let mut entries =
            Vec::from_iter(change.things.iter().map(|thing| self.thing(thing, change, shared)));
        let moved = change.components.iter().filter(|component| component.has_both_sides());
        let first = &mut entries[0];
        first.tracked = change
            .things
            .iter()
            .map(|thing| &thing.action)
            .chain(moved)
            .map(|action| action.key())
            .collect();
        first.parts = ranges(
            change.components.iter().chain(&change.followers).map(|component| component.key()),
        );
        if !change.followers.is_empty() {
            first.notes.push(format!(
                "followed by {}",
                words::listed(change.followers.iter().map(|relation| relation.key()))
            ));
        }
        if first.bbox.is_none() {
            first.notes.push("its place is not known".into());
        }
        self.shapes.add_parts(change);
        self.shapes.frame(&change.place, true);
        self.places.extend(change.place.locations().nth(change.place.locations().count() / 2));
        let flagged = Vec::from_iter(
            change.components.iter().filter(|component| self.flags.contains_key(&component.key())),
        );
        entries.extend(flagged.into_iter().filter_map(|component| self.bystander(component)));
        entries
    }

    fn thing(&mut self, thing: &Thing, change: &Change, shared: &[Row]) -> Entry {
        let action = thing.action;
        let edits = &self.changes.edits;
        let entry = self.entry(thing.action);
        let mut tables = thing.tables();
        let is_changed =
            |key: &str| tables.iter().flat_map(|table| &table.rows).any(|row| row.key == key);
        let kept = action.new.element.tags.iter().filter(|(key, _)| !is_changed(key));
        let unchanged = kept.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        tables.iter_mut().for_each(|table| table.rows.retain(|row| !shared.contains(row)));
        tables.retain(|table| !table.rows.is_empty());
        let mut members = thing.member_rows(edits);
        let more_members = members.drain(members.len().min(MAX_MEMBER_ROWS)..).len();
        self.unknown_members
            .extend(members.iter().map(|(key, _)| *key).filter(|key| edits.get(*key).is_none()));
        let is_partial = |did: &Did| matches!(did, Did::Members | Did::Reshaped);
        let is_whole = action.key().kind != Kind::Relation || !thing.did.iter().all(is_partial);
        self.shapes.add(action, is_whole, &change.place);
        let own = Vec::from_iter(thing.did.iter().map(|did| did.name())).join(", ");
        let did = if change.things.len() == 1 { change.did_in_words() } else { own };
        let notes = thing.notes(edits);
        let bbox = change.place.bbox();
        Entry {
            did,
            notes,
            tables,
            members,
            more_members,
            unchanged,
            is_thing: true,
            bbox,
            ..entry
        }
    }
}

/// An editor's new nodes have ids in a row.
fn ranges(keys: impl Iterator<Item = Key>) -> String {
    let keys = Vec::from_iter(keys);
    let runs = keys.chunk_by(|a, b| a.kind == b.kind && a.id + 1 == b.id).map(|run| {
        let more = if run.len() > 1 { format!("+{}", run.len() - 1) } else { String::new() };
        format!("{}{}{more}", run[0].kind.letter(), run[0].id)
    });
    Vec::from_iter(runs).join(" ")
}
