//! The names, measures and lists in which changes are told.

use geo::{Distance, Geodesic, Point};

use super::Change;
use super::tags::{main_tag, name};
use crate::base::format::svg::distance_text;
use crate::base::geometry::is_area_way;
use crate::base::model::{Action, Key, Kind, Side};

const MAX_NAMED: usize = 3;

pub fn moved_metres(action: &Action) -> Option<f64> {
    let [from, to] = Side::BOTH.map(|side| action.side(side)?.element.location());
    let point = |location: crate::base::model::Location| Point::from(location.degrees());
    (from? != to?).then_some(Geodesic.distance(point(from?), point(to?)))
}

pub fn metres_text(metres: f64) -> String {
    match metres {
        ..0.995 => format!("{:.0} cm", (metres * 100.0).max(f64::from(metres > 0.0))),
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

/// The name or number that a line had first. All the ways of one street share it.
pub fn line_name(way: &Action) -> Option<&str> {
    let first = &way.visible_sides().next()?.element;
    first
        .tags
        .get("name")
        .or(first.tags.get("ref"))
        .filter(|_| first.kind() == Kind::Way && !is_area_way(first))
}

/// The tag that says what it is.
pub fn kind(action: &Action) -> Option<String> {
    let tag = [&action.new].into_iter().chain(&action.old).find_map(|side| main_tag(&side.element));
    tag.map(|(key, value)| format!("{key}={value}"))
}

impl Change<'_> {
    /// Such as `split, retagged`.
    pub fn did_in_words(&self) -> String {
        let names = Vec::from_iter(self.did.iter().map(|did| did.name()));
        if names.is_empty() { "withdrawn".into() } else { names.join(", ") }
    }

    /// The farthest that one of its nodes moved.
    pub fn moved_metres(&self) -> f64 {
        self.objects().filter_map(moved_metres).fold(0.0, f64::max)
    }
}
