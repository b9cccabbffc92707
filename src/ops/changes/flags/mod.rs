//! What a reviewer should look at first. A flag says what happened, never that it was wrong.

mod coasts;
mod relations;
mod ways;

use crate::format::svg::distance_text;
use crate::model::{Element, Key, Kind};
use crate::ops::changes::tags::is_bookkeeping;
use crate::ops::changes::words::moved_metres;
use crate::ops::changes::{Changes, Did, Thing};

const DRAGGED_METRES: f64 = 200.0;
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
        raise("renamed", key, renamed(thing));
        raise("deleted-feature", key, deleted.and_then(|old| deleted_feature(&old.element)));
        raise("reversed-oneway", key, ways::reversed_oneway(thing));
        raise("cut-off", key, ways::cut_off(thing, &changes.edits));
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
    for action in changes.edits.actions.iter().filter(|action| !action.has_hidden_side()) {
        let (key, far) =
            (action.key(), moved_metres(action).filter(|&metres| metres > DRAGGED_METRES));
        raise("dragged", key, far.map(|metres| format!("moved {}", distance_text(metres))));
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

fn renamed(thing: &Thing) -> Option<String> {
    thing.real_tag_changes().iter().find_map(|(origin, changes)| {
        let what = match *changes.get("name")? {
            [Some(old), Some(new)] => format!("“{old}” became “{new}”"),
            [Some(old), None] => format!("“{old}” lost its name"),
            _ => return None,
        };
        Some(what + &ways::on_ground_of(*origin))
    })
}

fn deleted_feature(old: &Element) -> Option<String> {
    let mut real: Vec<_> = old.tags.iter().filter(|(key, _)| !is_bookkeeping(key)).collect();
    // What it was comes before where it was.
    real.sort_by_key(|(key, _)| (*key != "name", key.contains(':')));
    let shown: Vec<_> = real.iter().take(3).map(|(key, value)| format!("{key}={value}")).collect();
    (!real.is_empty())
        .then(|| shown.join(", ") + if real.len() > shown.len() { ", …" } else { "" })
}
