//! What tags say of a thing.

use crate::model::{Action, Element};

/// The keys that say what kind of thing an object is, the most telling first.
const MAIN_KEYS: [&str; 24] = [
    "amenity",
    "shop",
    "tourism",
    "place",
    "highway",
    "railway",
    "waterway",
    "aeroway",
    "aerialway",
    "route",
    "boundary",
    "leisure",
    "historic",
    "office",
    "craft",
    "healthcare",
    "emergency",
    "power",
    "man_made",
    "barrier",
    "natural",
    "landuse",
    "building",
    "restriction",
];

pub fn is_main_key(key: &str) -> bool {
    MAIN_KEYS.contains(&key)
}

pub fn main_tag(element: &Element) -> Option<(&str, &str)> {
    let rank = |key: &str| MAIN_KEYS.iter().position(|main| *main == key);
    element.tags.iter().filter_map(|tag| Some((rank(tag.0)?, tag))).min().map(|(_, tag)| tag)
}

/// Whether a key tells of the mapping, and not of the thing that is mapped.
pub fn is_bookkeeping(key: &str) -> bool {
    const STEMS: [&str; 14] = [
        "attribution",
        "check_date",
        "comment",
        "converted_by",
        "created_by",
        "fixme",
        "history",
        "import",
        "import_uuid",
        "note",
        "odbl",
        "source",
        "source_ref",
        "tiger",
    ];
    let stem = key.split(':').next().unwrap_or(key);
    STEMS.iter().any(|known| stem.eq_ignore_ascii_case(known))
}

/// Whether it is untagged on both sides, but for what old editors put on everything.
pub fn is_bare(action: &Action) -> bool {
    let mut tags = action.old.iter().chain([&action.new]).flat_map(|side| side.element.tags.iter());
    !action.has_hidden_side() && tags.all(|(key, _)| matches!(key, "created_by" | "source"))
}

/// Whether traffic goes with the order of the nodes, if it goes only one way.
pub fn one_way(way: &Element) -> Option<bool> {
    match way.tags.get("oneway") {
        Some("yes" | "true" | "1") => Some(true),
        Some("-1" | "reverse") => Some(false),
        None if way.tags.get("junction") == Some("roundabout")
            || way.tags.get("highway") == Some("motorway") =>
        {
            Some(true)
        }
        _ => None,
    }
}

/// Its present name, or else its last.
pub fn name(action: &Action) -> Option<&str> {
    [&action.new].into_iter().chain(&action.old).find_map(|side| side.element.tags.get("name"))
}
