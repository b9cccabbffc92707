//! Names that changed or went, in any language, and `ref`.

use super::kinds::is_vague;
use super::spelling::Difference;
use super::{Damage, Finding, Retagging};
use crate::ops::changes::tags::is_name_key;

/// The share of its worth that a thing loses with its name.
const SHARE: f64 = 0.8;
/// What is left of that where the old name went to another key, or the new one came from one.
const MOVED_SHARE: f64 = 0.2;
/// A name that only got more words is still found, so its thing counts for no more than this.
const LENGTHENED_WORTH: f64 = 5.0;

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
    let share = match new.map(|new| Difference::between(old, new)) {
        Some(difference) if difference.is_none() => return None,
        // A road that gets a second number has lost nothing.
        Some(_) if is_old(new?) => return None,
        Some(Difference { lost: 0.0, added }) => added * (LENGTHENED_WORTH / edit.worth).min(1.0),
        Some(Difference { lost, added }) => (2.0 * lost + added).min(1.0),
        None if key != "name" && edit.new.tags.iter().any(|(_, now)| is_old(now)) => return None,
        None => 1.0,
    };
    let other_key = edit.gained_tags().find(|&(other, now)| other != key && is_old(now));
    let was_known = edit.old.tags.iter().any(|(key, had)| is_name_key(key) && Some(had) == new);
    let share = share * if other_key.is_some() || was_known { MOVED_SHARE } else { 1.0 };
    let its = if key == "name" { String::new() } else { format!("its {key} ") };
    let detail = match (new, other_key) {
        (Some(new), _) => format!("{its}“{old}” became “{new}”"),
        (None, Some((other, _))) => format!("“{old}” went from {key} to {other}"),
        (None, None) if key == "name" => format!("“{old}” lost its name"),
        (None, None) => format!("it lost {its}“{old}”"),
    };
    let damage = if new.is_some() { Damage::Renamed } else { Damage::Unnamed };
    Some(Finding::new(damage, SHARE * share * edit.worth, detail))
}
