//! What a reviewer should look at first. A flag says what happened, never that it was wrong.

mod coasts;
mod drags;
mod relations;
mod ways;

use std::str::FromStr;

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

pub use self::relations::Faults;
use crate::model::{Action, Element, Junction, Key, Kind};
use crate::ops::changes::tags::is_bookkeeping;
use crate::ops::changes::{Changes, Did, Edits, Thing};

pub const NAMES: [&str; 10] = [
    "renamed",
    "dragged",
    "deleted-feature",
    "broken-area",
    "broken-route",
    "broken-restriction",
    "broken-coastline",
    "reversed-oneway",
    "cut-off",
    "entered-area",
];

/// One of `NAMES`, or None for any.
#[derive(Clone, Copy, Debug)]
pub struct FlagName(Option<&'static str>);

impl FromStr for FlagName {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<FlagName> {
        let known = NAMES.into_iter().find(|name| *name == text);
        ensure!(known.is_some() || text == "any", "use one of {}, or any", NAMES.join(", "));
        Ok(FlagName(known))
    }
}

pub struct Flag {
    pub name: &'static str,
    pub key: Key,
    pub detail: String,
}

/// By object.
pub fn of(changes: &Changes) -> Vec<Flag> {
    let mut flags = Vec::new();
    let mut raise = |name, key, detail: Option<String>| {
        flags.extend(detail.map(|detail| Flag { name, key, detail }))
    };
    for thing in changes.things().filter(|thing| !thing.action.has_hidden_side()) {
        let (action, key) = (thing.action, thing.action.key());
        let deleted = action.old.as_ref().filter(|_| thing.did.contains(&Did::Deleted));
        let has_entered = thing.did.contains(&Did::Entered);
        raise("renamed", key, renamed(thing, &changes.edits));
        raise("deleted-feature", key, deleted.and_then(|old| deleted_feature(&old.element)));
        raise("reversed-oneway", key, ways::reversed_oneway(thing, &changes.edits));
        let left = |Junction { node, road }| {
            format!("it was taken off node {node}, where it met way {road}")
        };
        raise("cut-off", key, ways::cut_off(thing, &changes.edits).map(left));
        raise(
            "entered-area",
            key,
            has_entered.then(|| {
                format!(
                    "at version {}, so its earlier state is unknown",
                    action.new.element.version
                )
            }),
        );
    }
    for (key, detail) in drags::dragged(&changes.edits) {
        raise("dragged", key, Some(detail));
    }
    for action in changes.edits.actions.iter().filter(|action| !action.has_hidden_side()) {
        let key = action.key();
        if let (Kind::Relation, (Some(old), Some(new))) = (key.kind, action.sides()) {
            raise("broken-area", key, relations::broken_area(old, new));
            raise("broken-route", key, relations::broken_route(old, new));
            raise("broken-restriction", key, relations::broken_restriction(old, new));
        }
    }
    for (key, detail) in coasts::broken(&changes.edits) {
        raise("broken-coastline", key, Some(detail));
    }
    flags.sort_by_key(|flag| flag.key);
    flags
}

/// The roads that are flagged as cut off, each with where.
pub fn cuts(changes: &Changes) -> Vec<(Key, Junction)> {
    let cut = |road: &Thing| Some((road.action.key(), ways::cut_off(road, &changes.edits)?));
    changes.things().filter_map(cut).collect()
}

/// All objects of the changes with one of these flags. A relation that is flagged comes with the
/// edits of its members, which are the cause.
pub fn objects(changes: &Changes, names: &[FlagName]) -> FxHashSet<Key> {
    let wanted = of(changes)
        .into_iter()
        .filter(|flag| names.iter().any(|name| name.0.is_none_or(|name| name == flag.name)));
    let flagged = FxHashSet::from_iter(wanted.map(|flag| flag.key));
    let mut objects = flagged.clone();
    let relations = flagged.iter().filter_map(|key| changes.edits.get(*key));
    for relation in relations.filter(|it| it.key().kind == Kind::Relation && it.side(1).is_some()) {
        let members = relation.visible_sides().flat_map(|side| side.element.children());
        let is_redrawn = |way: &Action| way.nodes(0) != way.nodes(1);
        objects.extend(members.filter(|key| changes.edits.get(*key).is_some_and(is_redrawn)));
    }
    for change in &changes.all {
        if change.own_objects().any(|object| flagged.contains(&object.key())) {
            objects.extend(change.objects().map(Action::key));
        }
    }
    objects
}

fn renamed(thing: &Thing, edits: &Edits) -> Option<String> {
    thing.real_tag_changes().iter().find_map(|(origin, changes)| {
        let [old, new] = *changes.get("name")?;
        let old = old?;
        let other_key = changes.iter().find(|(_, [_, value])| *value == Some(old));
        let what = match (new, other_key) {
            (Some(new), _) => format!("“{old}” became “{new}”"),
            (None, Some((key, _))) => format!("“{old}” went from name to {key}"),
            (None, None) => format!("“{old}” lost its name"),
        };
        Some(what + &ways::on_ground(thing, *origin, edits))
    })
}

fn deleted_feature(old: &Element) -> Option<String> {
    let is_real = |tag: &(&str, &str)| !is_bookkeeping(tag.0) && *tag != ("type", "multipolygon");
    let mut real: Vec<_> = old.tags.iter().filter(is_real).collect();
    // What it was comes before where it was.
    real.sort_by_key(|(key, _)| (*key != "name", key.contains(':')));
    let shown: Vec<_> = real.iter().take(3).map(|(key, value)| format!("{key}={value}")).collect();
    (!real.is_empty())
        .then(|| shown.join(", ") + if real.len() > shown.len() { ", …" } else { "" })
}
