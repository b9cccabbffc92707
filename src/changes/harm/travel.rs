//! Whether a way can still be travelled as before, as far as tags tell.

use super::{Damage, Finding, Retagging, worth};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Element};
use crate::changes::Edits;
use crate::changes::direction::one_way;

/// The shares of its worth that a way loses when it is closed to those whom it is for, to others,
/// and in one direction or to through traffic.
const CLOSED_SHARE: f64 = 0.8;
const SIDE_SHARE: f64 = 0.3;
const PARTLY: f64 = 0.6;
/// The same for a gate, which may well be open.
const GATE_SHARE: f64 = 0.3;
/// What a way counts for that the adiff does not show.
const UNSEEN_WORTH: f64 = 2.0;
/// No car passes below these metres and tonnes, and none gets anywhere at this speed.
const CAR_LIMITS: [(&str, f64); 5] = [
    ("maxheight", 1.8),
    ("maxwidth", 1.8),
    ("maxlength", 3.5),
    ("maxweight", 1.5),
    ("maxspeed", 10.0),
];

struct Traveller {
    name: &'static str,
    /// The first of these that a way has decides.
    keys: &'static [&'static str],
}

const CARS: Traveller =
    Traveller { name: "cars", keys: &["motorcar", "motor_vehicle", "vehicle", "access"] };
const BICYCLES: Traveller = Traveller { name: "bicycles", keys: &["bicycle", "vehicle", "access"] };
const WALKERS: Traveller = Traveller { name: "walkers", keys: &["foot", "access"] };

impl Traveller {
    /// The condition on which the way is closed to them.
    fn closure<'a>(&self, way: &'a Element) -> Option<&'a str> {
        let is_theirs =
            |key: &str| key.strip_suffix(":conditional").is_some_and(|it| self.keys.contains(&it));
        let rules = way.tags.iter().filter(|(key, _)| is_theirs(key));
        rules
            .filter_map(|(_, rule)| rule.split_once('@'))
            .find(|it| it.0.trim() == "no")
            .map(|it| it.1.trim())
    }

    /// How far the tags keep them out, from 0 to 1, and by which tag.
    fn bar<'a>(&self, element: &'a Element) -> (f64, (&'a str, &'a str)) {
        let tag = self.keys.iter().find_map(|&key| Some((key, element.tags.get(key)?)));
        let bar = match tag.unwrap_or_default().1 {
            "no" | "private" => 1.0,
            "destination" | "customers" | "delivery" | "permit" | "agricultural" | "forestry" => {
                PARTLY
            }
            _ => 0.0,
        };
        (bar, tag.unwrap_or_default())
    }
}

/// Those who may use such a way, and first those whom it is for.
fn travellers(way: &Element) -> &'static [Traveller] {
    match way.tags.get("highway") {
        _ if way.tags.get("route") == Some("ferry") => &[WALKERS, CARS],
        None | Some("construction" | "proposed") => &[],
        Some("motorway" | "motorway_link") => &[CARS],
        Some("footway" | "steps" | "pedestrian" | "bridleway" | "platform") => &[WALKERS],
        Some("path" | "track") => &[WALKERS, BICYCLES],
        Some("cycleway") => &[BICYCLES],
        Some(_) => &[CARS, WALKERS, BICYCLES],
    }
}

pub fn is_travel_key(key: &str) -> bool {
    [CARS, BICYCLES, WALKERS].iter().any(|traveller| traveller.keys.contains(&key))
        || CAR_LIMITS.iter().any(|(limit, _)| *limit == key)
        || matches!(key, "oneway" | "smoothness")
}

/// The tag that no car gets past.
fn car_limit(way: &Element) -> Option<(&str, &str)> {
    let is_slow_anyway = matches!(way.tags.get("highway"), Some("service" | "living_street"));
    way.tags.iter().find(|&(key, value)| {
        let is_below = |(limit, least): &(&str, f64)| {
            *limit == key && value.parse::<f64>().is_ok_and(|value| value < *least)
        };
        (key, value) == ("smoothness", "impassable")
            || CAR_LIMITS.iter().any(is_below) && !(key == "maxspeed" && is_slow_anyway)
    })
}

pub fn restricted(edit: &Retagging) -> Option<Finding> {
    let before = travellers(edit.old);
    let now = travellers(edit.new);
    let first = now.first().filter(|_| !before.is_empty() && !edit.new.nodes().is_empty())?;
    let mut shares = Vec::new();
    for traveller in now.iter().filter(|it| before.iter().any(|other| other.name == it.name)) {
        let (had, _) = traveller.bar(edit.old);
        let (has, (key, value)) = traveller.bar(edit.new);
        let share = if traveller.name == first.name { CLOSED_SHARE } else { SIDE_SHARE };
        let whom = if has < 1.0 { "most " } else { "" };
        let detail = format!("now closed to {whom}{} by {key}={value}", traveller.name);
        shares.extend((has > had).then_some((share * (has - had), detail)));
        if let (None, Some(when)) = (traveller.closure(edit.old), traveller.closure(edit.new)) {
            let detail = format!("now closed to {} at times: {when}", traveller.name);
            shares.extend((had == 0.0).then_some((share * PARTLY, detail)));
        }
    }
    if first.name == CARS.name
        && let (None, Some((key, value))) = (car_limit(edit.old), car_limit(edit.new))
    {
        shares.push((CLOSED_SHARE, format!("now of no use to cars, with {key}={value}")));
    }
    if one_way(edit.old).is_none() && one_way(edit.new).is_some() {
        shares.push((CLOSED_SHARE * PARTLY, "now one-way".into()));
    }
    let (share, detail) = shares.into_iter().rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(Finding::new(Damage::Restricted, share * edit.worth, detail))
}

/// Of a node that is now a barrier on a way that was there before. The adiff shows that way only
/// if it changed too; but a node that had no tags was a way's.
pub fn barred(node: &Action, edits: &Edits) -> Option<Finding> {
    let bar = |side: Side| {
        let element = &node.side(side)?.element;
        let barrier = element.tags.get("barrier").filter(|_| element.location().is_some())?;
        let share = match barrier {
            _ if CARS.bar(element).0 == 1.0 => CLOSED_SHARE,
            _ if CARS.bar(element).1.1 == "yes" => return None,
            "kerb" | "cattle_grid" | "entrance" | "toll_booth" | "border_control" | "no" => {
                return None;
            }
            "gate" | "lift_gate" | "swing_gate" | "height_restrictor" => GATE_SHARE,
            _ => CLOSED_SHARE,
        };
        Some((share, barrier))
    };
    let (share, barrier) = bar(New).filter(|_| bar(Old).is_none())?;
    let ways = edits.ways_on(node.key().id, New);
    let roads = ways.iter().filter_map(|way| Some(&way.side(Old)?.element));
    let roads =
        roads.filter(|road| travellers(road).first().is_some_and(|it| it.name == CARS.name));
    let was_bare = node.side(Old).is_some_and(|old| old.element.tags.is_empty());
    let worth = roads
        .map(worth::of)
        .reduce(f64::max)
        .or((was_bare && ways.is_empty()).then_some(UNSEEN_WORTH))?;
    let detail = format!("a way that was there before now has barrier={barrier}");
    Some(Finding::new(Damage::Barred, share * worth, detail).mild())
}
