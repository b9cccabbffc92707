//! What else is known of a thing, and was removed or overwritten.

use super::spelling::Difference;
use super::{Damage, Finding, Retagging, kinds};
use crate::base::model::Action;
use crate::base::model::Side::{New, Old};
use crate::base::sys::order::Order;
use crate::changes::Thing;
use crate::changes::direction::{has_direction, is_directed, one_way};
use crate::changes::tags::{is_coast, is_main_key, is_name_key, is_telling};
use crate::changes::words::counted;

/// The shares of its worth that a thing loses with a tag by which people find or reach it, with
/// any other tag, and with all of them.
const SOUGHT_SHARE: f64 = 0.4;
const OTHER_SHARE: f64 = 0.2;
const ALL_SHARE: f64 = 0.8;
/// A detail of a city matters no more than one of a school.
const MAX_WORTH: f64 = 15.0;
/// A measure that changes by less than this share is corrected.
const CORRECTED_SHARE: f64 = 0.25;
/// A relation may lose this share of its members in ordinary upkeep.
const UPKEEP_SHARE: f64 = 1.0 / 3.0;
const KM_PER_MILE: f64 = 1.609;
const MAX_TOLD: usize = 3;

fn share(key: &str) -> f64 {
    match key.split(':').next().unwrap_or(key) {
        _ if matches!(key, "addr:housenumber" | "addr:street" | "addr:place") => SOUGHT_SHARE,
        "contact" | "phone" | "website" | "email" | "opening_hours" | "shop" => SOUGHT_SHARE,
        "oneway" | "access" | "maxspeed" | "bridge" | "tunnel" => SOUGHT_SHARE,
        _ => OTHER_SHARE,
    }
}

/// Whether it only repeats what the map's shapes say, or what an import's source had.
fn is_derived(key: &str) -> bool {
    matches!(key.split(':').next(), Some("area" | "is_in" | "gnis" | "gns"))
}

/// A number, with a speed in km/h.
fn measure(text: &str) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number: f64 = number.trim().replace(',', ".").parse().ok()?;
    Some(if unit == "mph" { KM_PER_MILE * number } else { number })
}

/// Whether the new value says all that the old one did, or corrects it a little.
fn is_kept(key: &str, old: &str, new: &str) -> bool {
    let digits = |text: &str| String::from_iter(text.chars().filter(char::is_ascii_digit));
    let is_label = ["addr:", "ref"].iter().any(|stem| key.starts_with(stem));
    if key.ends_with("phone") || key.ends_with("fax") {
        return digits(new).contains(digits(old).trim_start_matches('0'));
    }
    // One letter makes another address.
    if ["website", "url", "email"].iter().any(|end| key.ends_with(end)) {
        let bare = old.rsplit("://").next().unwrap_or(old).trim_start_matches("www.");
        return new.to_lowercase().contains(&bare.trim_end_matches('/').to_lowercase());
    }
    match measure(old).zip(measure(new)).filter(|_| !is_label) {
        Some((old, new)) => (old - new).abs() <= CORRECTED_SHARE * old.abs().max(new.abs()),
        None if kinds::is_vague(old) || matches!(old, "paved" | "unpaved") => {
            !kinds::is_absence(new) && new != "-1"
        }
        None => Difference::between(old, new).lost == 0.0,
    }
}

/// `is_told` names the keys whose change is another finding.
pub fn lost(edit: &Retagging, is_told: impl Fn(&str) -> bool) -> Option<Finding> {
    let is_lost = |&(key, old): &(&str, &str)| {
        let new = edit.new.tags.get(key);
        let is_detail = match is_main_key(key) {
            true => kinds::is_broad(key) && new.is_some_and(|new| !kinds::is_absence(new)),
            false => is_telling((key, old)) && !is_name_key(key) && !is_derived(key),
        };
        // Without the tag, a map assumes as much.
        let was_default = new.is_none()
            && (matches!(old, "no" | "0")
                || key == "oneway" && one_way(edit.old) == one_way(edit.new));
        let has_moved = || {
            edit.gained_tags().any(|(other, now)| {
                other != key && (now == old || now.split_once(':').is_some_and(|it| it.1 == old))
            })
        };
        let has_turned = edit.is_turned && is_directed((key, old));
        let is_free = is_told(key) || was_default || has_turned;
        is_detail && !is_free && new.is_none_or(|new| !is_kept(key, old, new)) && !has_moved()
    };
    let mut lost = Vec::from_iter(edit.former_tags().filter(is_lost));
    lost.order_by(|a, b| share(b.0).total_cmp(&share(a.0)));
    let damage = match edit.new.tags.get(lost.first()?.0) {
        Some(_) => Damage::Overwritten,
        None => Damage::Stripped,
    };
    let detail = words(edit, &lost);
    let share = lost.iter().map(|(key, _)| share(key)).sum::<f64>().min(ALL_SHARE);
    Some(Finding::new(damage, share * edit.worth.min(MAX_WORTH), detail).mild())
}

/// Such as `phone=1 became 2; it lost fee=yes, lit=yes; and 2 more`.
fn words(edit: &Retagging, lost: &[(&str, &str)]) -> String {
    let mut parts = Vec::new();
    let mut removed = Vec::new();
    for (key, old) in lost.iter().take(MAX_TOLD) {
        match edit.new.tags.get(key) {
            Some(new) => parts.push(format!("{key}={old} became {new}")),
            None => removed.push(format!("{key}={old}")),
        }
    }
    parts.extend((!removed.is_empty()).then(|| format!("it lost {}", removed.join(", "))));
    parts.extend((lost.len() > MAX_TOLD).then(|| format!("and {} more", lost.len() - MAX_TOLD)));
    parts.join("; ")
}

/// Of a way whose direction says something, as a river's does. One-way roads and coasts have
/// findings of their own.
pub fn reversed(way: &Action, worth: f64) -> Option<Finding> {
    let old = &way.side(Old)?.element;
    let new = &way.side(New)?.element;
    let is_told = one_way(old).is_some() || is_coast(way, Old);
    let mut directed = old.tags.iter().filter(|tag| is_directed(*tag));
    let (key, value) = directed.find(|(key, value)| new.tags.get(key) == Some(value))?;
    (has_direction(old) && !is_told).then(|| {
        let detail = format!("it was reversed, and with it what {key}={value} says");
        Finding::new(Damage::Reversed, ALL_SHARE * worth, detail).mild()
    })
}

/// Of a relation that is left with far fewer members, or with other roles for them.
pub fn lost_members(thing: &Thing, worth: f64) -> Option<Finding> {
    let had = thing.action.side(Old)?.element.members().len();
    let has = thing.action.side(New)?.element.members().len();
    let changed = thing.changed_members();
    let gone = changed.values().filter(|[_, new]| new.is_empty()).count();
    let is_recast = |[old, new]: &&[Vec<&str>; 2]| matches!((&old[..], &new[..]), ([old], [new]) if !old.is_empty() && old != new);
    // Members that came may stand for those that went.
    let lost = gone.min(had.saturating_sub(has));
    let recast = changed.values().filter(is_recast).count();
    let share = lost.max(recast) as f64 / had.max(1) as f64;
    let members = counted(had, "member");
    let (damage, detail) = match lost >= recast {
        true => (Damage::LostMembers, format!("it lost {gone} of its {members}")),
        false => (Damage::OtherRoles, format!("{recast} of its {members} changed roles")),
    };
    (share > UPKEEP_SHARE).then(|| Finding::new(damage, share * worth, detail).mild())
}
