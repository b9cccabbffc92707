//! Which elements are areas, by OSHDB's rules.

use crate::base::model::{Element, Kind};

pub fn is_closed(way: &Element) -> bool {
    let nodes = way.nodes();
    nodes.len() >= 4 && nodes.first() == nodes.last()
}

pub fn is_area_way(way: &Element) -> bool {
    is_closed(way)
        && way.tags.get("area") != Some("no")
        && way.tags.iter().any(|(key, value)| makes_area(key, value))
}

pub fn is_area_relation(relation: &Element) -> bool {
    relation.kind() == Kind::Relation
        && matches!(relation.tags.get("type"), Some("multipolygon" | "boundary"))
}

fn makes_area(key: &str, value: &str) -> bool {
    let is_one_of = |values: &[&str]| values.contains(&value);
    match key {
        _ if value == "no" => false,
        "building" | "building:part" | "landuse" | "amenity" | "leisure" | "area"
        | "area:highway" | "boundary" | "place" | "shop" | "tourism" | "historic"
        | "public_transport" | "office" | "military" | "ruins" | "craft" | "golf" | "indoor" => {
            true
        }
        "highway" => is_one_of(&["services", "rest_area", "escape", "elevator"]),
        "waterway" => is_one_of(&["riverbank", "dock", "boatyard", "dam"]),
        "barrier" => {
            is_one_of(&["city_wall", "ditch", "hedge", "retaining_wall", "wall", "spikes"])
        }
        "railway" => is_one_of(&["station", "turntable", "roundhouse", "platform"]),
        "power" => is_one_of(&["plant", "substation", "generator", "transformer"]),
        "natural" => !is_one_of(&["coastline", "cliff", "ridge", "arete", "tree_row"]),
        "man_made" => !is_one_of(&["cutline", "embankment", "pipeline"]),
        "aeroway" => value != "taxiway",
        _ => false,
    }
}
