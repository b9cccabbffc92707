//! What a person would call a thing of some kind.

use std::borrow::Cow;

use super::tags::main_tag;
use crate::base::model::Element;

/// Such as `street` or `post box`.
pub fn noun(element: &Element) -> Cow<'static, str> {
    let Some((key, value)) = main_tag(element) else {
        let others = [
            ("building:part", "building part"),
            ("piste:type", "piste"),
            ("addr:housenumber", "address"),
        ];
        let other = others.into_iter().find(|(key, _)| element.tags.get(key).is_some());
        return other.map_or(element.kind().name(), |(_, noun)| noun).into();
    };
    // Any other value is a mapper's own text, which may be no noun.
    let is_word =
        value.len() <= 24 && value.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
    let is_noun = is_word && !matches!(value, "" | "yes" | "no");
    let spaced = || value.replace('_', " ");
    Cow::Borrowed(match (key, value.trim_end_matches("_link")) {
        ("highway", "residential" | "living_street" | "pedestrian") => "street",
        ("highway", "footway" | "cycleway" | "bridleway" | "steps" | "path") => "path",
        ("highway", "track") => "track",
        ("highway", _) if !element.nodes().is_empty() => "road",
        ("highway", "traffic_signals") => "traffic light",
        ("highway", "stop" | "give_way") => "traffic sign",
        ("railway", "rail" | "light_rail" | "narrow_gauge" | "abandoned" | "disused") => "railway",
        ("amenity", "parking") => "car park",
        ("amenity", "toilets") => "toilet",
        ("amenity", "fast_food") => "fast-food place",
        ("amenity", "doctors") => "doctor’s practice",
        ("amenity", "atm") => "ATM",
        ("amenity", "fuel" | "police") => return format!("{value} station").into(),
        (_, "drinking_water" | "recycling" | "information" | "bicycle_parking") => {
            return format!("{} point", spaced()).into();
        }
        ("natural", "water") => "body of water",
        ("landuse", "forest" | "meadow" | "cemetery" | "quarry" | "orchard") => {
            return spaced().into();
        }
        ("landuse", _) | ("natural", "scrub" | "sand" | "scree" | "bare_rock") if is_noun => {
            return format!("{} area", spaced()).into();
        }
        ("power", _) if is_noun => return format!("power {}", spaced()).into(),
        ("building", _) => "building",
        ("shop", _) => "shop",
        ("office", _) => "office",
        ("craft", _) => "workshop",
        ("route", _) => "route",
        ("boundary", _) => "boundary",
        ("aerialway", _) if !element.nodes().is_empty() => "aerial lift",
        ("historic", _) => "historic site",
        ("restriction", _) => "turn restriction",
        _ if is_noun => return spaced().into(),
        _ => element.kind().name(),
    })
}

/// Such as `a bench` or `3 places of worship`.
pub fn some(count: usize, noun: &str) -> String {
    let is_vowel = |letter: char| "aeiouA".contains(letter);
    if count == 1 {
        let has_vowel = noun.starts_with(is_vowel) && !noun.starts_with("uni");
        return format!("{} {noun}", if has_vowel { "an" } else { "a" });
    }
    let (head, rest) = noun.split_at(noun.find(" of ").unwrap_or(noun.len()));
    let plural = match head.strip_suffix('y').filter(|stem| !stem.ends_with(is_vowel)) {
        Some(stem) => format!("{stem}ies"),
        None if ["ss", "ch", "sh", "x"].iter().any(|end| head.ends_with(end)) => {
            format!("{head}es")
        }
        None if head.ends_with('s') => head.into(),
        None => format!("{head}s"),
    };
    format!("{count} {plural}{rest}")
}
