//! How much is lost if a changeset is wrong, counted in houses. The weights are set by judgement.

use crate::format::summary::Flag;
use crate::format::svg::shorten;
use crate::model::Element;
use crate::ops::changes::tags::{is_bare, is_main_key};
use crate::ops::changes::{Changes, Did, words};

/// From this harm on, it is worth a reason.
const NOTABLE: f64 = 2.0;
/// An untagged node or way that goes.
const BARE: f64 = 0.05;

/// What it would cost to lose the object.
fn worth(element: &Element) -> f64 {
    let of_tag = |tag| match tag {
        ("place", "country" | "state" | "city" | "town" | "village")
        | ("amenity", "hospital" | "university")
        | ("aeroway", "aerodrome")
        | ("railway", "station") => 80.0,
        ("admin_level", _) if !element.members().is_empty() => 80.0,
        ("highway", "motorway" | "trunk" | "primary")
        | ("railway", "rail")
        | ("waterway", "river")
        | ("natural", "coastline") => 10.0,
        ("type", "route")
        | ("amenity", "school" | "fire_station" | "police")
        | ("wikipedia", _) => 10.0,
        ("name", _) => 3.0,
        _ => 1.0,
    };
    element.tags.iter().map(of_tag).fold(1.0, f64::max)
}

/// Also the words for the worst of it, if that is notable.
pub fn of(changes: &Changes, flags: &[Flag]) -> (f64, Option<String>) {
    let (mut losses, mut deleted) = (Vec::new(), 0);
    for thing in
        changes.things().filter(|thing| thing.action.is_edit() && !thing.action.has_hidden_side())
    {
        let (action, Some(old)) = (thing.action, thing.action.side(0)) else { continue };
        let lost_kind = || {
            let is_left = action.new.element.tags.iter().any(|(key, _)| is_main_key(key));
            !is_left
                && thing.heirs.is_empty()
                && old.element.tags.iter().any(|(key, _)| is_main_key(key))
        };
        if thing.did.contains(&Did::Deleted) {
            deleted += 1;
            losses.push((
                if is_bare(action) { BARE } else { worth(&old.element) },
                "deleted",
                action,
            ));
        } else if lost_kind() {
            losses.push((worth(&old.element), "removed what kind of thing it is from", action));
        }
    }
    for flag in flags {
        let Some(action) = changes.edits.get(flag.key()) else { continue };
        let worth =
            action.side(0).filter(|_| !is_bare(action)).map_or(0.3, |old| worth(&old.element));
        losses.extend(match &*flag.flag {
            "renamed" => Some((0.3 * worth, "changed or removed the name of", action)),
            "dragged" => Some((0.3 * worth, "moved far:", action)),
            "broken-coastline" => Some((40.0, "left the coastline broken at", action)),
            "broken-area" | "broken-route" | "broken-restriction" => {
                Some((0.5 * worth, "broke", action))
            }
            "reversed-oneway" | "cut-off" => {
                Some((0.5 * worth, "changed where traffic can go on", action))
            }
            _ => None,
        });
    }
    let harm: f64 = losses.iter().map(|loss| loss.0).sum();
    let worst = losses.iter().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| harm >= NOTABLE);
    let reason = worst.map(|(_, verb, action)| {
        let title = shorten(&words::title(action), 60);
        match (losses.len() - 1, deleted == losses.len()) {
            (0, _) => format!("{verb} {title}"),
            (more, true) => format!("deleted {title} and {more} more"),
            (_, false) => format!("{verb} {title}, and more"),
        }
    });
    ((harm * 100.0).round() / 100.0, reason)
}
