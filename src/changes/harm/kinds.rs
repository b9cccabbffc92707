//! Whether a thing is still what it was.

use super::spelling::Difference;
use super::{Damage, Finding, Retagging, worth};
use crate::changes::tags::{is_main_key, is_name_key, is_telling};

/// The share of its worth that a thing loses with its kind.
const SHARE: f64 = 0.8;

/// Under these keys, a thing with another value is still a shop, or a building.
const BROAD_KEYS: [&str; 8] =
    ["building", "shop", "office", "craft", "barrier", "historic", "healthcare", "power"];

/// Each line is a ladder of values, with bars between its steps. A change within a step, or to the
/// next, is a small correction. Whichever main key has them.
const LADDERS: [&str; 17] = [
    "motorway | trunk | primary | secondary | tertiary | unclassified residential living_street \
     | service | track | path footway cycleway bridleway steps pedestrian",
    "living_street | pedestrian",
    "unclassified | track",
    "city | town | village | hamlet | isolated_dwelling farm locality",
    "village | suburb quarter neighbourhood | hamlet locality",
    "island islet",
    "river | stream canal | ditch drain",
    "rail light_rail narrow_gauge | tram subway",
    "station halt | stop tram_stop",
    "restaurant cafe fast_food bar pub ice_cream food_court bakery",
    "hotel resort guest_house hostel motel apartment chalet | alpine_hut wilderness_hut | shelter",
    "hospital | clinic | doctors dentist",
    "university | college | school | kindergarten childcare",
    "wood forest | scrub heath | grass grassland meadow farmland farmyard orchard",
    "park garden recreation_ground village_green common | grass playground pitch sports_centre",
    "water reservoir basin pond riverbank | wetland",
    "residential | commercial retail | industrial",
];

pub fn is_broad(key: &str) -> bool {
    BROAD_KEYS.contains(&key)
}

/// Whether the value says only that there is such a thing.
pub fn is_vague(value: &str) -> bool {
    matches!(value, "yes" | "true" | "road" | "unknown" | "fixme" | "construction" | "proposed")
}

/// Whether it says that there is none, or none in use.
pub fn is_absence(value: &str) -> bool {
    matches!(value, "no" | "vacant" | "ruins" | "construction" | "proposed") || is_past(value)
}

fn is_past(word: &str) -> bool {
    matches!(word, "disused" | "abandoned" | "demolished" | "razed")
}

fn are_alike(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|value| value.trim_end_matches("_link"));
    let are_near = |ladder: &&str| {
        let step = |value| ladder.split('|').position(|it| it.split(' ').any(|it| it == value));
        step(old).zip(step(new)).is_some_and(|(old, new)| old.abs_diff(new) <= 1)
    };
    LADDERS.iter().any(are_near) || Difference::between(old, new).lost == 0.0
}

pub fn changed(edit: &Retagging) -> Option<Finding> {
    let kinds_now = || edit.new.tags.iter().filter(|(key, _)| is_main_key(key));
    let lives_on = |key: &str, old: &str| {
        kinds_now().any(|(key_now, now)| match key_now == key {
            true if is_absence(now) => is_absence(old),
            true => is_broad(key) || is_vague(old) || are_alike(old, now),
            false => old != "yes" && are_alike(old, now),
        })
    };
    let lost = edit.former_tags().filter(|&(key, old)| is_main_key(key) && old != "no");
    let lost = lost.filter(|&(key, old)| !lives_on(key, old));
    let worst = lost.max_by(|a, b| worth::of_kind(*a).total_cmp(&worth::of_kind(*b)));
    let finding = |cost, detail| Some(Finding::new(Damage::ChangedKind, cost, detail));

    if !edit.new.tags.iter().any(is_telling) {
        let mut others = edit.former_tags().filter(|tag| is_telling(*tag) && !is_name_key(tag.0));
        let (key, old) = worst.or(others.next())?;
        return finding(edit.worth, format!("it lost {key}={old}, and no tag says what it is"));
    }
    let Some((key, old)) = worst else {
        let is_ended =
            |(key, values): &(&&str, &[_; 2])| is_past(key) && **values == [None, Some("yes")];
        let (key, _) = edit.changes.iter().find(is_ended)?;
        return finding(SHARE * edit.worth, format!("it is now {key}"));
    };
    let is_new = |(key, _): &(&str, &str)| edit.changes.contains_key(key);
    let successor = kinds_now().filter(is_new).min_by_key(|(other, _)| *other != key);
    // A school that is no longer a building is still a school.
    let is_side_line =
        kinds_now().any(|tag| !is_new(&tag) && worth::of_kind(tag) >= worth::of_kind((key, old)));
    let cost = SHARE * if is_side_line { worth::of_kind((key, old)) } else { edit.worth };
    match successor {
        Some((key_now, now)) => finding(cost, format!("{key}={old} became {key_now}={now}")),
        None => finding(cost, format!("it lost {key}={old}")),
    }
}
