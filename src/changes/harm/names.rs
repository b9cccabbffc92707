//! Names that changed or went, in any language, and `ref`.

use super::kinds::is_vague;
use super::spelling::Difference;
use super::{Damage, Finding, Retagging};
use crate::changes::tags::{is_name_key, is_telling, main_tag};

/// The share of its worth that a thing loses with its name.
const SHARE: f64 = 0.8;
/// What is left of that where the old name went to another key, or the new one came from one.
const MOVED_SHARE: f64 = 0.2;
/// A name that only got more words is still found, so its thing counts for no more than this.
const LENGTHENED_WORTH: f64 = 15.0;
/// One wrong word spoils this much of a name, however long that is.
const LEAST_DIFFERENCE: f64 = 0.7;

/// Of the name that changed the most, and of `name` if that did.
pub fn changed(edit: &Retagging) -> Option<Finding> {
    let names =
        edit.former_tags().filter(|(key, old)| is_name_key(key) && !is_vague(&old.to_lowercase()));
    let findings = Vec::from_iter(names.filter_map(|(key, old)| Some((key, one(edit, key, old)?))));
    let cost = findings.iter().map(|(_, finding)| finding.cost).fold(0.0, f64::max);
    let rank = |(key, finding): &(&str, Finding)| (*key == "name", finding.cost == cost);
    let (_, told) = findings.into_iter().rev().max_by_key(rank)?;
    Some(Finding { cost, ..told })
}

fn one(edit: &Retagging, key: &str, old: &str) -> Option<Finding> {
    let new = edit.new.tags.get(key);
    let is_old = |text: &str| text.split(';').any(|part| part.trim() == old) || text == old;
    // With the word for its kind or without, a hotel's name is the same.
    let kind = main_tag(edit.new).map_or("", |(_, kind)| kind);
    let is_same = |new: &str| {
        let [old, new] = [old, new].map(|name| name.to_lowercase().replacen(kind, "", 1));
        Difference::between(&old, &new).is_none()
    };
    let share = match new.map(|new| Difference::between(old, new)) {
        Some(difference) if difference.is_none() || is_same(new?) => return None,
        // A road that gets a second number has lost nothing.
        Some(_) if !key.starts_with("name") && is_old(new?) => return None,
        Some(Difference { lost: 0.0, added }) => {
            added.max(LEAST_DIFFERENCE) * (LENGTHENED_WORTH / edit.worth).min(1.0)
        }
        Some(Difference { lost, added }) => (2.0 * lost + added).clamp(LEAST_DIFFERENCE, 1.0),
        None if key != "name" && edit.new.tags.iter().any(|(_, now)| is_old(now)) => return None,
        None => 1.0,
    };
    let keeps_it =
        |&(other, now): &(&str, &str)| other != key && is_telling((other, now)) && is_old(now);
    let other_key = edit.gained_tags().find(keeps_it);
    let was_known = edit.old.tags.iter().any(|(key, had)| is_name_key(key) && Some(had) == new);
    let share = share * if other_key.is_some() || was_known { MOVED_SHARE } else { 1.0 };
    let its = if key == "name" { String::new() } else { format!("its {key} ") };
    let detail = match (new, other_key) {
        (Some(new), _) => format!("{its}“{old}” became “{new}”"),
        (None, Some((other, _))) => format!("“{old}” went from {key} to {other}"),
        (None, None) if key == "name" => format!("“{old}” lost its name"),
        (None, None) => format!("it lost {its}“{old}”"),
    };
    let damage = match (key, new) {
        ("name", Some(_)) => Damage::Renamed,
        ("name", None) => Damage::Unnamed,
        ("ref", _) => Damage::Renumbered,
        (_, Some(_)) => Damage::OtherName,
        (_, None) => Damage::LostOtherName,
    };
    Some(Finding::new(damage, SHARE * share * edit.worth, detail))
}
