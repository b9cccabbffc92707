//! How important a thing is, counted in houses. The weights are set by judgement.

use crate::base::model::Element;
use crate::changes::tags::is_name_key;

/// What a name alone makes a thing worth.
const NAMED: f64 = 3.0;

/// What it would cost to lose the object.
pub fn of(element: &Element) -> f64 {
    let of_tag = |tag| match tag {
        ("admin_level", _) if !element.members().is_empty() => 80.0,
        ("wikipedia" | "wikidata", _) => 10.0,
        (key, _) if key.starts_with("name") && is_name_key(key) => NAMED,
        _ => of_kind(tag),
    };
    element.tags.iter().map(of_tag).fold(0.0, f64::max).max(1.0)
}

/// The same for one tag, whatever else the object has.
pub fn of_kind(tag: (&str, &str)) -> f64 {
    match tag {
        ("place", "country" | "state" | "city" | "town" | "village")
        | ("amenity", "hospital" | "university")
        | ("aeroway", "aerodrome")
        | ("railway", "station") => 80.0,
        ("amenity", "school" | "college" | "fire_station" | "police" | "townhall" | "clinic")
        | ("amenity", "place_of_worship" | "library" | "bus_station" | "ferry_terminal")
        | ("tourism", "museum")
        | ("aeroway", "runway")
        | ("place", "island" | "suburb" | "hamlet")
        | ("highway", "motorway" | "trunk") => 15.0,
        ("highway", "primary")
        | ("railway", "rail")
        | ("waterway", "river")
        | ("natural", "coastline")
        | ("type", "route") => 10.0,
        ("highway", "secondary") | ("natural", "peak") | ("amenity", "pharmacy" | "fuel") => 5.0,
        ("highway", "tertiary" | "motorway_link" | "trunk_link") | ("type", "restriction") => NAMED,
        ("highway", "residential" | "unclassified") | ("natural", "water") | ("shop", _) => 2.0,
        _ => 1.0,
    }
}
