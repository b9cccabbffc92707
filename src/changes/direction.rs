//! The tags and roles whose meaning depends on the order of a way's nodes.

use super::tags::is_bookkeeping;
use crate::base::model::Element;

const OPPOSITES: [[&str; 2]; 2] = [["left", "right"], ["forward", "backward"]];

/// Whether traffic goes with the order of the nodes, if it goes only one way.
pub fn one_way(way: &Element) -> Option<bool> {
    match way.tags.get("oneway") {
        None if way.tags.iter().any(implies_one_way) => Some(true),
        value => runs_forward(value?),
    }
}

fn runs_forward(oneway: &str) -> Option<bool> {
    match oneway {
        "yes" | "true" | "1" => Some(true),
        "-1" | "reverse" => Some(false),
        _ => None,
    }
}

fn implies_one_way(tag: (&str, &str)) -> bool {
    matches!(tag, ("junction", "roundabout") | ("highway", "motorway"))
}

/// Whether the order of a way's nodes says something: where things go, or which side is which.
pub fn has_direction(way: &Element) -> bool {
    one_way(way).is_some() || way.tags.iter().any(tells_of_sides)
}

fn tells_of_sides((key, value): (&str, &str)) -> bool {
    let is_side = |word: &str| opposite(word).is_some();
    match key {
        "waterway" => matches!(value, "river" | "stream" | "canal" | "drain" | "ditch"),
        "barrier" => matches!(value, "guard_rail" | "retaining_wall" | "kerb" | "city_wall"),
        "natural" => matches!(value, "cliff" | "coastline" | "earth_bank"),
        "man_made" => value == "embankment",
        "piste:type" => matches!(value, "downhill" | "sled"),
        "aerialway" | "incline" => true,
        _ => !is_bookkeeping(key) && (key.split(':').any(is_side) || is_side(value)),
    }
}

/// Of a side or a direction, in a key, a value or a role.
pub fn opposite(word: &str) -> Option<&'static str> {
    OPPOSITES.iter().find_map(|pair| Some(pair[1 - pair.iter().position(|it| *it == word)?]))
}

/// The tag that says the same once its way is reversed. None where no tag can, as for a stream.
pub fn turned((key, value): (&str, &str)) -> Option<(String, String)> {
    let words = || key.split(':');
    let turned_key = Vec::from_iter(words().map(|word| opposite(word).unwrap_or(word))).join(":");
    let value = match runs_forward(value) {
        _ if is_bookkeeping(key) => return Some((key.into(), value.into())),
        Some(is_forward) if words().any(|word| word == "oneway") => {
            if is_forward { "-1" } else { "yes" }.into()
        }
        _ if key == "incline" => turned_incline(value),
        _ if words().any(|word| word == "oneway") && value != "no" => return None,
        _ if turned_key != key || key.contains("name") || key == "driving_side" => value.into(),
        // These go by the traffic, which may have turned with the way or not.
        _ if key.ends_with(":lanes") || words().take(1).any(is_for_traffic) => return None,
        _ => match opposite(value) {
            Some(side) => side.into(),
            None if tells_of_sides((key, value)) || implies_one_way((key, value)) => return None,
            None => value.into(),
        },
    };
    Some((turned_key, value))
}

fn is_for_traffic(stem: &str) -> bool {
    matches!(stem, "destination" | "placement" | "turn")
}

fn turned_incline(value: &str) -> String {
    match value {
        "up" => "down".into(),
        "down" => "up".into(),
        "0" | "0%" | "0°" => value.into(),
        _ if value.starts_with(|first: char| first.is_ascii_digit()) => format!("-{value}"),
        _ => value.strip_prefix('-').unwrap_or(value).into(),
    }
}

/// Whether the tag would say something else on a reversed way.
pub fn is_directed(tag: (&str, &str)) -> bool {
    turned(tag).is_none_or(|(key, value)| (&*key, &*value) != tag)
}
