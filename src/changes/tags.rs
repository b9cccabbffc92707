//! What tags say of a thing.

use crate::base::model::{Action, Element, Kind, Side};

/// The keys that say what kind of thing an object is, the most telling first.
pub const MAIN_KEYS: [&str; 24] = [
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

/// Whether it holds a name, in whatever language, or a number such as a road's.
pub fn is_name_key(key: &str) -> bool {
    let (stem, language) = key.split_once(':').unwrap_or((key, "en"));
    let code = language.split(['-', '_']).next().unwrap_or(language);
    let is_language = matches!(code.len(), 2 | 3) && code.bytes().all(|it| it.is_ascii_lowercase());
    key == "ref" || (stem == "name" || stem.ends_with("_name")) && is_language
}

/// Whether a tag says anything of the thing itself.
pub fn is_telling(tag: (&str, &str)) -> bool {
    !is_bookkeeping(tag.0) && tag != ("type", "multipolygon")
}

/// Whether editors drop the key by themselves from all that they upload, as JOSM and iD do.
pub fn is_discarded(key: &str) -> bool {
    const PREFIXES: [&str; 4] = ["geobase:", "KSJ2:", "odbl:", "yh:"];
    let key_of_import = key.strip_prefix("tiger:");
    matches!(key, "created_by" | "converted_by" | "odbl" | "import_uuid" | "gnis:import_uuid")
        || matches!(key, "sub_sea:type" | "SK53_bulk:load")
        || matches!(key_of_import, Some("separated" | "source" | "tlid" | "upload_uuid"))
        || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether it is untagged on both sides, but for what old editors and imports put on everything.
pub fn is_bare(action: &Action) -> bool {
    let mut tags = action.old.iter().chain([&action.new]).flat_map(|side| side.element.tags.iter());
    !action.has_hidden_side()
        && tags.all(|(key, _)| is_discarded(key) || matches!(key, "source" | "tiger:county"))
}

pub fn is_coast(way: &Action, side: Side) -> bool {
    let natural = way.side(side).and_then(|side| side.element.tags.get("natural"));
    way.key().kind == Kind::Way && natural == Some("coastline")
}

/// Whether a route runs along a member in this role.
pub fn is_track_role(role: &str) -> bool {
    !role.contains("platform") && !role.contains("stop")
}

/// Whether both have a name, and the same but for capitals.
pub fn have_same_name(a: &Element, b: &Element) -> bool {
    let names = a.tags.get("name").zip(b.tags.get("name"));
    names.is_some_and(|(a, b)| a == b || a.to_lowercase() == b.to_lowercase())
}

/// Its `name`, or else one in some language.
pub fn any_name(element: &Element) -> Option<&str> {
    let is_translation = |key: &str| key.starts_with("name:") && is_name_key(key);
    let translation = || element.tags.iter().find(|(key, _)| is_translation(key));
    element.tags.get("name").or_else(|| Some(translation()?.1))
}

/// Its present name, or else its last.
pub fn name(action: &Action) -> Option<&str> {
    [&action.new].into_iter().chain(&action.old).find_map(|side| side.element.tags.get("name"))
}
