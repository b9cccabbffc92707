//! Sorts a changeset's actions into changes.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::did::has_new_body;
use super::edits::Edits;
use super::kinship::{self, Things};
use super::tags::is_bare;
use super::{Change, Changes, Did, Thing, junctions, members, routes};
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Key, Kind};
use crate::base::sys::order::{Order, map_of};

impl<'a> Changes<'a> {
    /// `actions` are one changeset's, with at most one for each element.
    pub fn of(actions: &'a [Action]) -> Changes<'a> {
        let edits = Edits::new(actions);
        let mut things = kinship::find(&edits);
        let has_kin = things.values().any(Thing::has_kin);
        let mut parents = Vec::new();
        let mut idle = Vec::new();
        let mut followers = Vec::new();
        let mut sorted = Vec::from_iter(actions);
        sorted.order_by_key(|action| action.key());
        for &action in &sorted {
            let key = action.key();
            let mut thing = things.remove(&key).unwrap_or_else(|| Thing::new(action));
            if has_kin && key.kind == Kind::Relation && action.has_both_sides() {
                if has_new_body(action) {
                    thing.followed = members::followed(action, &things);
                    followers.extend(thing.followed.iter().map(|member| (*member, action)));
                }
                thing.side_effects = routes::side_effects(&thing, &things, &edits);
            }
            thing.add_own_deeds(&edits);
            let has_deeds = thing.has_kin() || !thing.did.is_empty();
            let is_edited = has_new_body(action)
                || action.is_edit()
                    && (action.has_hidden_side() || !action.tag_changes().is_empty());
            if is_component(action, &edits) && !thing.has_kin()
                || !has_deeds && !thing.followed.is_empty()
            {
                continue;
            } else if has_deeds || is_edited || is_shaped_by_its_own(action, &edits) {
                things.insert(key, thing);
            } else if action.is_edit() {
                idle.push(action);
            } else {
                parents.push(action);
            }
        }
        junctions::add(&mut things, &edits);
        let mut all = BTreeMap::new();
        let mut homes = FxHashMap::default();
        for action in sorted {
            if things.contains_key(&action.key()) {
                let mut change = Change::of(family(action.key(), &mut things), &edits);
                change
                    .components
                    .extend(change.things.iter().flat_map(|it| components(it.action, &edits)));
                homes.extend(change.things.iter().map(|thing| (thing.action.key(), change.key())));
                all.insert(change.key(), change);
            }
        }
        let followers = followers
            .into_iter()
            .map(|(member, relation)| ((homes[&member], relation.key()), relation));
        for ((home, _), relation) in map_of(followers) {
            all.entry(home).and_modify(|change| change.followers.push(relation));
        }
        gather_outlines(&mut all, &homes, &edits);
        parents.retain(|parent| !all.contains_key(&parent.key()));
        idle.retain(|action| !all.contains_key(&action.key()));
        Changes { all: all.into_values().collect(), parents, idle, edits }
    }
}

fn is_component(node: &Action, edits: &Edits) -> bool {
    let is_on_way =
        |side| node.side(side).is_some() && !edits.ways_on(node.key().id, side).is_empty();
    node.key().kind == Kind::Node
        && is_bare(node)
        && has_new_body(node)
        && (is_on_way(Old) || is_on_way(New))
}

fn components<'a>(way: &Action, edits: &Edits<'a>) -> impl Iterator<Item = &'a Action> {
    // What becomes of a node that it has left to another way belongs to that one.
    let left = way.nodes(Old).iter().filter(|node| edits.ways_on(**node, New).is_empty());
    let nodes = left.chain(way.nodes(New));
    nodes.filter_map(|&id| edits.get(Kind::Node.key(id))).filter(|node| is_component(node, edits))
}

/// Of a way that is not edited: whether its untagged nodes moved, or no edit that is shown explains
/// its new shape. A tagged node that moved is a thing itself.
fn is_shaped_by_its_own(way: &Action, edits: &Edits) -> bool {
    let is_edited = |&node: &u64| edits.get(Kind::Node.key(node)).is_some();
    way.key().kind == Kind::Way
        && (components(way, edits).next().is_some()
            || way.geometry_changed() && !way.nodes(New).iter().any(is_edited))
}

/// Takes out the thing of `key`, and all that are tied to it.
fn family<'a>(key: Key, things: &mut Things<'a>) -> Vec<Thing<'a>> {
    let mut found = Vec::new();
    let mut waiting = vec![key];
    while let Some(key) = waiting.pop() {
        let Some(thing) = things.remove(&key) else { continue };
        waiting.extend(thing.origins.iter().chain(&thing.successors).map(|kin| kin.action.key()));
        found.push(thing);
    }
    found.order_by_key(|thing| {
        (thing.action.old.is_none(), thing.action.side(New).is_none(), thing.action.key())
    });
    found
}

/// Makes each untagged way that outlines one multipolygon a component of that.
fn gather_outlines<'a>(
    all: &mut BTreeMap<Key, Change<'a>>,
    homes: &FxHashMap<Key, Key>,
    edits: &Edits<'a>,
) {
    let mut areas = BTreeMap::<Key, BTreeMap<Key, &Action>>::new();
    for area in edits.actions.iter().filter(|action| action.key().kind == Kind::Relation) {
        let sides = area.old.iter().chain([&area.new]).map(|side| &side.element);
        let members = sides
            .filter(|side| side.tags.get("type") == Some("multipolygon"))
            .flat_map(|side| side.children());
        for way in members.filter(|member| member.kind == Kind::Way) {
            if all
                .get(&way)
                .is_some_and(|change| matches!(&change.things[..], [only] if is_bare(only.action)))
            {
                areas.entry(way).or_default().insert(area.key(), area);
            }
        }
    }
    for (way, mut holders) in areas {
        let Some((key, area)) = holders.pop_first().filter(|_| holders.is_empty()) else {
            continue;
        };
        let Some(outline) = all.remove(&way) else { continue };
        let change = all
            .entry(*homes.get(&key).unwrap_or(&key))
            .or_insert_with(|| Change::blank(vec![Thing::new(area)]));
        let is_as_before = outline.has(Did::Nodes) || outline.has(Did::Tidied);
        if change.did.is_empty() && is_as_before {
            change.did.extend(&outline.did);
        } else if change.did.is_empty() || outline.has(Did::Reshaped) || outline.has(Did::Moved) {
            change.did.retain(|did| !matches!(did, Did::Nodes | Did::Tidied));
            change.did.insert(Did::Reshaped);
        }
        change.components.extend(outline.objects());
        change.place.add(outline.place);
    }
    for change in all.values_mut() {
        change.components.order_by_key(|component| component.key());
        change.components.dedup_by_key(|component| component.key());
    }
}
