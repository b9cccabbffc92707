//! What a reviewer should look at first. A flag says what happened, never that it was wrong.

use std::str::FromStr;

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use super::harm::{self, Loss};
use super::{Changes, Did, Thing};
use crate::base::geometry::between;
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Junction, Key, Kind, Location};
use crate::base::sys::order::Order;

pub const NAMES: [&str; 15] = [
    "renamed",
    "dragged",
    "deleted-feature",
    "changed-kind",
    "lost-details",
    "restricted",
    "distorted",
    "lost-ground",
    "broken-area",
    "broken-route",
    "broken-restriction",
    "broken-coastline",
    "reversed-oneway",
    "cut-off",
    "entered-area",
];

/// One of `NAMES`, or None for any.
#[derive(Clone, Copy, Debug)]
pub struct FlagName(Option<&'static str>);

impl FromStr for FlagName {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<FlagName> {
        let known = NAMES.into_iter().find(|name| *name == text);
        ensure!(known.is_some() || text == "any", "use one of {}, or any", NAMES.join(", "));
        Ok(FlagName(known))
    }
}

pub struct Flag {
    pub name: &'static str,
    pub key: Key,
    pub detail: String,
    /// None where the adiff has no position.
    pub at: Option<Location>,
}

/// By object.
pub fn of(changes: &Changes) -> Vec<Flag> {
    of_losses(changes, &harm::losses(changes))
}

/// The same, where the `losses` are at hand.
pub fn of_losses(changes: &Changes, losses: &[Loss]) -> Vec<Flag> {
    let flag = |Loss { object, finding, .. }: &Loss| Flag {
        name: finding.damage.flag(),
        key: object.key(),
        detail: finding.detail.clone(),
        at: finding.at.or_else(|| middle(object)),
    };
    let entered = changes.things().filter(|thing| thing.did.contains(&Did::Entered));
    let entered = entered.map(|thing| thing.action).filter(|action| !action.has_hidden_side());
    let entered = entered.map(|action| Flag {
        name: "entered-area",
        key: action.key(),
        detail: format!(
            "at version {}, so its earlier state is unknown",
            action.new.element.version
        ),
        at: middle(action),
    });
    let flagged = losses.iter().filter(|loss| loss.is_flagged);
    let mut flags = Vec::from_iter(flagged.map(flag).chain(entered));
    flags.order_by_key(|flag| flag.key);
    flags
}

/// A point on the object as it is, or last was.
fn middle(object: &Action) -> Option<Location> {
    let side = object.visible_sides().last()?;
    let locations = Vec::from_iter(side.locations());
    match locations[..] {
        [from, to] if object.key().kind == Kind::Way => Some(between([from, to], 0.5)),
        _ => locations.get(locations.len() / 2).copied(),
    }
}

/// The roads that are flagged as cut off, each with where.
pub fn cuts(changes: &Changes) -> Vec<(Key, Junction)> {
    let cut = |road: &Thing| Some((road.action.key(), harm::cut_off(road, &changes.edits)?));
    changes.things().filter_map(cut).collect()
}

/// All objects of the changes with one of these flags. A relation that is flagged comes with the
/// edits of its members, which are the cause.
pub fn objects(changes: &Changes, names: &[FlagName]) -> FxHashSet<Key> {
    let wanted = of(changes)
        .into_iter()
        .filter(|flag| names.iter().any(|name| name.0.is_none_or(|name| name == flag.name)));
    let flagged = FxHashSet::from_iter(wanted.map(|flag| flag.key));
    let mut objects = flagged.clone();
    let relations = flagged.iter().filter_map(|key| changes.edits.get(*key));
    for relation in relations.filter(|it| it.key().kind == Kind::Relation && it.side(New).is_some())
    {
        let members = relation.visible_sides().flat_map(|side| side.element.children());
        let is_redrawn = |way: &Action| way.nodes(Old) != way.nodes(New);
        objects.extend(members.filter(|key| changes.edits.get(*key).is_some_and(is_redrawn)));
    }
    for change in &changes.all {
        if change.own_objects().any(|object| flagged.contains(&object.key())) {
            objects.extend(change.objects().map(Action::key));
        }
    }
    objects
}
