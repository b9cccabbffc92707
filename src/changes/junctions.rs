//! What a way was attached to, or taken off.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Thing;
use super::edits::Edits;
use super::kinship::Things;
use crate::base::geometry::is_area_way;
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Key, Kind};

pub(super) fn add(things: &mut Things, edits: &Edits) {
    let found = things
        .iter()
        .filter(|(_, thing)| may_tell(thing))
        .map(|(key, thing)| (*key, Side::BOTH.map(|side| find(thing, side, things, edits))));
    for (key, junctions) in Vec::from_iter(found) {
        things.entry(key).and_modify(|thing| [thing.detached, thing.attached] = junctions);
    }
}

/// A deletion says enough, and new areas share their walls as a rule.
fn may_tell(Thing { action: way, is_id_reused, .. }: &Thing) -> bool {
    let is_dull = way.side(New).is_none_or(|new| way.old.is_none() && is_area_way(&new.element));
    !is_dull
        && !is_id_reused
        && way.nodes(Old) != way.nodes(New)
        && way.is_edit()
        && !way.has_hidden_side()
}

/// The way, and those that have its ground on the other side than `side`.
fn with_kin<'a>(
    way: &'a Action,
    side: Side,
    things: &Things<'a>,
) -> impl Iterator<Item = &'a Action> {
    let kin = things.get(&way.key()).map_or(&[][..], |thing| thing.kin(side));
    kin.iter().map(|kin| kin.action).chain([way])
}

/// What the way meets on that `side`, and not on the other.
fn find(thing: &Thing, side: Side, things: &Things, edits: &Edits) -> Vec<Key> {
    let way = thing.action;
    let other_side = side.other();
    let own = FxHashSet::from_iter(with_kin(way, side, things).map(Action::key));
    // Most pieces have only nodes of their origin, which may be long.
    let is_ours =
        |node: &u64| edits.ways_on(*node, other_side).iter().any(|it| own.contains(&it.key()));
    if way.nodes(side).iter().all(is_ours) {
        return Vec::new();
    }
    let kept =
        FxHashSet::from_iter(with_kin(way, side, things).flat_map(|it| it.nodes(other_side)));
    // Among these are the way's own kin, so that the pieces of one way are no news to each other.
    let met = kept.iter().flat_map(|&&node| edits.ways_on(node, other_side)).map(|it| it.key());
    let met = FxHashSet::from_iter(met.chain(own));
    let is_news =
        |other: &&&Action| !with_kin(other, side, things).any(|it| met.contains(&it.key()));
    let traded = FxHashSet::from_iter(thing.neighbours.iter().flat_map(|it| it.nodes(other_side)));
    let mut found = BTreeSet::new();
    for node in way.nodes(side).iter().filter(|node| !kept.contains(node)) {
        let others = || edits.ways_on(*node, side).iter().filter(|other| other.key() != way.key());
        // A way that has left the node too may have gone with this one.
        let is_there_now = |other: &&&Action| {
            let mut now = edits.ways_on(*node, New).iter();
            side == New
                || now.any(|now| with_kin(other, Old, things).any(|it| it.key() == now.key()))
        };
        found.extend(others().filter(is_news).filter(is_there_now).map(|other| other.key()));
        let unseen = way.history.roads_left(*node).filter(|road| edits.get(*road).is_none());
        let unseen = Vec::from_iter(unseen.filter(|_| side == Old));
        let is_alone = others().next().is_none() && unseen.is_empty();
        if is_alone && !edits.is_only_on(*node, side) && !traded.contains(node) {
            found.insert(Kind::Node.key(*node));
        }
        found.extend(unseen);
    }
    found.into_iter().collect()
}
