//! Puts what happened to a thing into words, above all what no map shows.

use geo::{Distance, Geodesic, Point};
use rustc_hash::FxHashSet;

use super::edits::{Edits, is_reversed, vertices};
use super::lineage::length;
use super::tags::{is_bookkeeping, main_tag, name, one_way};
use super::{Change, Did, Thing, place};
use crate::format::svg::distance_text;
use crate::model::{Action, Key, Kind, Placed, TagChanges};

const MAX_NAMED: usize = 3;

/// A tag or a member, before and after.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub key: String,
    pub values: [Option<String>; 2],
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    /// The object that it came from, if the old values are not its own.
    pub against: Option<Key>,
    pub rows: Vec<Row>,
}

pub fn moved_metres(action: &Action) -> Option<f64> {
    let [from, to] = [0, 1].map(|side| action.side(side)?.element.location());
    let point = |location: crate::model::Location| Point::from(location.degrees());
    (from? != to?).then_some(Geodesic.distance(point(from?), point(to?)))
}

pub fn metres_text(metres: f64) -> String {
    match metres {
        ..0.995 => format!("{:.0} cm", (metres * 100.0).max(1.0)),
        ..9.95 => format!("{metres:.1} m"),
        _ => distance_text(metres),
    }
}

/// Such as `3 nodes`.
pub fn counted(count: usize, what: &str) -> String {
    format!("{count} {what}{}", if count == 1 { "" } else { "s" })
}

/// Such as `way 1, way 2, way 3 and 5 more`.
pub fn listed(keys: impl ExactSizeIterator<Item = Key>) -> String {
    let more = keys.len().saturating_sub(MAX_NAMED);
    let first = Vec::from_iter(keys.take(MAX_NAMED).map(|key| key.to_string())).join(", ");
    if more > 0 { format!("{first} and {more} more") } else { first }
}

/// Such as `way 20 Harbour Street`.
pub fn title(action: &Action) -> String {
    name(action).map_or_else(|| action.key().to_string(), |name| format!("{} {name}", action.key()))
}

/// The tag that says what it is.
pub fn kind(action: &Action) -> Option<String> {
    let tag = [&action.new].into_iter().chain(&action.old).find_map(|side| main_tag(&side.element));
    tag.map(|(key, value)| format!("{key}={value}"))
}

impl<'a> Thing<'a> {
    /// Its own tag changes, and those against each thing that it came from.
    pub fn tag_changes(&self) -> Vec<(Option<&'a Action>, TagChanges<'a>)> {
        let (action, mut all) = (self.action, Vec::new());
        let has_kin = action.old.is_none() && !self.origins.is_empty()
            || action.side(1).is_none() && !self.heirs.is_empty();
        if action.is_edit() && (!has_kin || self.did.contains(&Did::Deleted)) {
            all.push((None, action.tag_changes()));
        }
        for &origin in &self.origins {
            let mut changes = crate::model::tag_changes(origin.side(0), action.side(1));
            // What a building had of its own is no change to the shop that moved onto it.
            if action.old.is_some() && self.did.contains(&Did::Replaced) {
                changes.retain(|_, [old, _]| old.is_some());
            }
            all.push((Some(origin), changes));
        }
        all.retain(|(_, changes)| !changes.is_empty());
        all
    }

    /// Tags that only passed from one piece to another do not count.
    pub(super) fn has_new_tags(&self) -> bool {
        let has_passed = |key: &str, values: &[Option<&str>; 2]| {
            let holds = |kin: &[&Action], side: usize| {
                let has = |kin: &&Action| {
                    kin.side(side).is_some_and(|kin| kin.element.tags.get(key) == values[1 - side])
                };
                values[side].is_none() && kin.iter().any(has)
            };
            self.did.contains(&Did::Replaced) && (holds(&self.origins, 0) || holds(&self.heirs, 1))
        };
        self.tag_changes().iter().any(|(origin, changes)| {
            (origin.is_some() || self.action.side(1).is_some())
                && changes.iter().any(|(key, values)| !has_passed(key, values))
        })
    }

    pub fn tables(&self) -> Vec<Table> {
        let table = |(origin, changes): (Option<&Action>, TagChanges)| {
            let row = |(key, values): (&str, [Option<&str>; 2])| Row {
                key: key.into(),
                values: values.map(|value| value.map(String::from)),
            };
            let mut rows = Vec::from_iter(changes.into_iter().map(row));
            rows.sort_by_key(|row| (is_bookkeeping(&row.key), row.key != "name"));
            Table { against: origin.map(Action::key), rows }
        };
        self.tag_changes().into_iter().map(table).collect()
    }

    /// The members that came, went or have another role: each with what the adiff knows of it,
    /// and its roles before and after.
    pub fn member_rows(&self, edits: &Edits) -> Vec<(Key, Row)> {
        let action = self.action;
        if action.key().kind != Kind::Relation || !action.is_edit() || action.has_hidden_side() {
            return Vec::new();
        }
        let lines = rustc_hash::FxHashMap::from_iter(
            action.old.iter().chain([&action.new]).flat_map(place::members),
        );
        let roles = |roles: Vec<&str>| {
            let named = roles.iter().map(|role| if role.is_empty() { "(no role)" } else { role });
            (!roles.is_empty()).then(|| Vec::from_iter(named).join(", "))
        };
        let row = |(key, sides): (Key, [Vec<&str>; 2])| {
            let edited = edits
                .get(key)
                .and_then(|member| name(member).map(String::from).or_else(|| kind(member)));
            let line = lines.get(&key).copied().unwrap_or_default();
            let measured = match line.get(line.len() / 2).and_then(|vertex| vertex.location) {
                None => "position unknown".to_owned(),
                Some(at) => {
                    let [lon, lat] = at.degrees();
                    let extent = if line.len() > 1 {
                        distance_text(length(line)) + " "
                    } else {
                        String::new()
                    };
                    format!("{extent}at {lat:.4}, {lon:.4}")
                }
            };
            (key, Row { key: edited.unwrap_or(measured), values: sides.map(roles) })
        };
        self.changed_members().into_iter().map(row).collect()
    }

    /// What changed besides its tags.
    pub fn notes(&self, edits: &Edits) -> Vec<String> {
        let (action, has) = (self.action, |did| self.did.contains(&did));
        if action.has_hidden_side() {
            return vec!["one of its versions is withdrawn, so the change cannot be shown".into()];
        }
        let mut notes = self.kin_notes();
        let version = action.new.element.version;
        notes.extend(
            has(Did::Entered)
                .then(|| format!("entered the area or was restored, at version {version}")),
        );
        notes.extend(has(Did::Restored).then(|| format!("first shown at version {version}")));
        notes.extend(has(Did::Added).then(|| {
            format!("first shown at version {version}; the adiff does not say whether it is new")
        }));
        notes.extend(moved_metres(action).map(|metres| format!("moved {}", metres_text(metres))));
        if let (Some(old), Some(new)) = action.sides() {
            match action.key().kind {
                Kind::Node => {}
                Kind::Way => notes.extend(self.way_notes(old, new, edits)),
                Kind::Relation => notes.extend(self.relation_notes()),
            }
        } else if has(Did::Reversed) {
            notes.push("reversed".into());
        }
        for (keys, verb) in [(&self.attached, "attached to"), (&self.detached, "taken off")] {
            notes.extend(
                (!keys.is_empty()).then(|| format!("{verb} {}", listed(keys.iter().copied()))),
            );
        }
        if !action.history.between.is_empty() {
            notes.push(
                "another changeset edited it meanwhile, and that edit may show here too".into(),
            );
        }
        notes
    }

    fn kin_notes(&self) -> Vec<String> {
        let (stays, was_there) = (self.action.side(1).is_some(), self.action.old.is_some());
        let (to, from) = match self.did.contains(&Did::Replaced) {
            true => (if stays { "its tags went to" } else { "replaced by" }, "took the place of"),
            false => (
                if stays {
                    "a part was split off to"
                } else if self.heirs.len() > 1 {
                    "split into"
                } else {
                    "joined into"
                },
                if was_there || self.origins.len() > 1 { "joined with" } else { "split off" },
            ),
        };
        let kin = [(to, &self.heirs), (from, &self.origins)]
            .into_iter()
            .filter(|(_, kin)| !kin.is_empty());
        kin.map(|(verb, kin)| format!("{verb} {}", listed(kin.iter().map(|kin| kin.key()))))
            .collect()
    }

    fn way_notes(&self, old: &Placed, new: &Placed, edits: &Edits) -> Vec<String> {
        let (action, mut notes) = (self.action, Vec::new());
        for (side, kin, verb) in [(1, &self.origins, "added"), (0, &self.heirs, "removed")] {
            let kept = FxHashSet::from_iter(
                kin.iter().chain([&action]).flat_map(|way| way.nodes(1 - side)),
            );
            let count = FxHashSet::from_iter(action.nodes(side)).difference(&kept).count();
            notes.extend(
                (count > 0 && action.is_edit())
                    .then(|| format!("{} {verb}", counted(count, "node"))),
            );
        }
        let nodes = FxHashSet::from_iter(action.nodes(1).iter().map(|&id| Kind::Node.key(id)));
        let moves =
            Vec::from_iter(nodes.into_iter().filter_map(|node| moved_metres(edits.get(node)?)));
        if let Some(farthest) = moves.iter().copied().reduce(f64::max) {
            let limit = if moves.len() > 1 { "up to " } else { "" };
            notes.push(format!(
                "{} moved {limit}{}",
                counted(moves.len(), "node"),
                metres_text(farthest)
            ));
        }
        if self.did.contains(&Did::Reversed) {
            let is_against =
                one_way(&old.element).is_some() && one_way(&old.element) == one_way(&new.element);
            notes.push(
                if is_against {
                    "reversed: this one-way now runs in the opposite direction"
                } else {
                    "reversed"
                }
                .into(),
            );
        } else if notes.is_empty() && self.origins.is_empty() && self.heirs.is_empty() {
            let is_reordered = action.is_edit() && action.nodes(0) != action.nodes(1);
            let is_reshaped = vertices(Some(old)) != vertices(Some(new));
            notes.extend(is_reshaped.then(|| {
                if is_reordered { "nodes in a new order" } else { "reshaped by its nodes" }.into()
            }));
        }
        notes
    }

    fn relation_notes(&self) -> Vec<String> {
        if !self.action.is_edit() {
            return vec!["reshaped by its members".into()];
        }
        let (changed, [old, new]) = (self.changed_members(), self.kept_members());
        let count = |test: fn(usize, usize) -> bool| {
            changed.values().filter(|[old, new]| test(old.len(), new.len())).count()
        };
        let counts = [
            (count(|old, new| old < new), "added"),
            (count(|old, new| old > new), "removed"),
            (count(|old, new| old == new), "with a changed role"),
        ];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        let order = if is_reversed(&old, &new) {
            "members in reversed order"
        } else {
            "members in a new order"
        };
        counts
            .map(|(count, what)| format!("{} {what}", counted(count, "member")))
            .chain((old != new).then(|| order.into()))
            .collect()
    }
}

impl Change<'_> {
    /// Such as `split, retagged`.
    pub fn deeds(&self) -> String {
        let names = Vec::from_iter(self.did.iter().map(|did| did.name()));
        if names.is_empty() { "withdrawn".into() } else { names.join(", ") }
    }

    /// The farthest that one of its nodes moved.
    pub fn moved_metres(&self) -> f64 {
        self.objects().filter_map(moved_metres).fold(0.0, f64::max)
    }
}
