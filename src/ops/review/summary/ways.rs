//! Harm to roads and coasts that their own tags do not show.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::geometry::flat_metres;
use crate::model::{Action, Key, Kind, Placed};
use crate::ops::changes::tags::one_way;
use crate::ops::changes::{Edits, Thing, is_reversed};

/// A new node this near to the one that it replaces was made by ungluing.
const UNGLUED_METRES: f64 = 2.0;

fn has_tag(way: &Action, side: usize, key: &str, value: Option<&str>) -> bool {
    let found = way.side(side).and_then(|side| side.element.tags.get(key));
    way.key().kind == Kind::Way
        && found.is_some_and(|found| value.is_none_or(|value| value == found))
}

fn is_road(way: &Action, side: usize) -> bool {
    has_tag(way, side, "highway", None) && !has_tag(way, side, "area", Some("yes"))
}

fn is_coast(way: &Action, side: usize) -> bool {
    has_tag(way, side, "natural", Some("coastline"))
}

pub fn reversed_oneway(thing: &Thing) -> Option<String> {
    let new = &thing
        .action
        .side(1)
        .filter(|_| is_road(thing.action, 1) && thing.action.is_edit())?
        .element;
    let runs_against = |old: &Placed| {
        let shares_a_stretch = old.element.nodes() == new.nodes() || {
            let known = FxHashSet::from_iter(old.element.nodes());
            new.nodes().iter().filter(|node| known.contains(node)).nth(1).is_some()
        };
        let is_flipped = one_way(&old.element)? != one_way(new)?;
        Some(shares_a_stretch && is_flipped != is_reversed(old.element.nodes(), new.nodes()))
    };
    let mut former = thing.origins.iter().chain([&thing.action]).filter_map(|way| way.side(0));
    former
        .any(|old| runs_against(old) == Some(true))
        .then(|| "traffic now runs the other way".into())
}

/// The adiff shows only the neighbours that changed. But an untagged node that outlives a road's
/// use of it is there for another way, and nothing unseen can be on a node that is new.
pub fn cut_off(thing: &Thing, edits: &Edits) -> Option<String> {
    let road = thing.action;
    let (old, new) = (road.nodes(0), road.nodes(1));
    if !is_road(road, 0) || !is_road(road, 1) || !road.is_edit() || old == new {
        return None;
    }
    let kept = FxHashSet::from_iter(
        thing.heirs.iter().chain([&road]).flat_map(|way| way.nodes(1)).copied(),
    );
    let other_roads = |node, side| {
        edits
            .ways_on(node, side)
            .iter()
            .filter(move |way| way.key() != road.key() && is_road(way, side))
    };
    let dropped = Vec::from_iter(old.iter().copied().filter(|node| !kept.contains(node)));
    let met = FxHashSet::from_iter(
        new.iter().flat_map(|&node| other_roads(node, 1)).map(|way| way.key()),
    );
    let had = FxHashSet::from_iter(old.iter().copied());
    // Whatever it meets anew may have taken the junction's place.
    let is_attached = |node: &u64| match had.contains(node) {
        true => other_roads(*node, 1).any(|way| !way.nodes(0).contains(node)),
        false => !edits.is_only_on(*node, 1) || other_roads(*node, 1).next().is_some(),
    };
    let was_left = |node: u64| {
        let shown = edits.ways_on(node, 1);
        !edits.is_only_on(node, 0)
            && (shown.is_empty() || other_roads(node, 1).next().is_some())
            && other_roads(node, 1)
                .all(|way| way.nodes(0).contains(&node) && !met.contains(&way.key()))
            && edits
                .get(Kind::Node.key(node))
                .is_none_or(|node| node.new.element.tags.is_empty() || !shown.is_empty())
    };
    let mut ends = [(old.first()?, new.first()?), (old.last()?, new.last()?)];
    if is_reversed(old, new) {
        (ends[0].1, ends[1].1) = (ends[1].1, ends[0].1);
    }
    let is_open = old.first() != old.last();
    let end = ends.iter().find(|(former, end)| {
        is_open && !kept.contains(former) && was_left(**former) && !is_attached(end)
    });
    let place = |side: usize, node: u64| {
        road.side(side)?.lines.first()?.iter().find(|vertex| vertex.node == Some(node))?.location
    };
    let unglued = match dropped[..] {
        [only] if was_left(only) => {
            let is_twin = |node: u64| {
                place(0, only)
                    .zip(place(1, node))
                    .is_some_and(|(a, b)| flat_metres(a, b) <= UNGLUED_METRES)
            };
            let twin = new.get(old.iter().position(|node| *node == only)?);
            let is_unglued = twin
                .is_some_and(|twin| !had.contains(twin) && !is_attached(twin) && is_twin(*twin));
            (is_unglued || other_roads(only, 1).next().is_some() && !new.iter().any(is_attached))
                .then_some(only)
        }
        _ => None,
    };
    let node = end.map(|(former, _)| **former).or(unglued)?;
    let neighbour = other_roads(node, 1).next().map(|way| format!(", where it met {}", way.key()));
    Some(format!("it was taken off node {node}{}", neighbour.unwrap_or_default()))
}

/// Each coastline goes on where another ends, so the changeset must leave as many ends and
/// beginnings at each node as it found.
pub fn broken_coastlines(edits: &Edits) -> FxHashMap<Key, String> {
    let coasts = || edits.actions.iter().filter(|way| way.is_edit() && !way.has_hidden_side());
    let ends = |way: &Action, side| {
        let nodes = if is_coast(way, side) { way.nodes(side) } else { &[] };
        Vec::from_iter(
            nodes
                .first()
                .map(|node| (*node, 1))
                .into_iter()
                .chain(nodes.last().map(|node| (*node, -1))),
        )
    };
    let mut balance = FxHashMap::<u64, [i32; 2]>::default();
    for (way, side) in coasts().flat_map(|way| [(way, 0), (way, 1)]) {
        ends(way, side)
            .into_iter()
            .for_each(|(node, sign)| balance.entry(node).or_default()[side] += sign);
    }
    let flaw = |way: &Action| {
        if is_coast(way, 0) && is_coast(way, 1) && is_reversed(way.nodes(0), way.nodes(1)) {
            return Some("it was reversed, so land and water change sides".to_owned());
        }
        let is_uneven = |node: &u64| balance[node][0] != balance[node][1];
        // An end that is now within a coastline was loose before, and is mended.
        let is_left = |node: &u64| {
            !edits.is_only_on(*node, 0)
                && !edits.ways_on(*node, 1).iter().any(|way| is_coast(way, 1))
        };
        let is_loose = |node: &u64| {
            edits.is_only_on(*node, 1)
                || edits
                    .ways_on(*node, 0)
                    .iter()
                    .any(|way| is_coast(way, 0) && !ends(way, 0).iter().any(|end| end.0 == *node))
                || balance[node][0] == 0 && ends(way, 0).iter().any(|end| end.0 == *node)
        };
        let left =
            ends(way, 0).into_iter().map(|end| end.0).find(|node| is_uneven(node) && is_left(node));
        let loose = ends(way, 1)
            .into_iter()
            .map(|end| end.0)
            .find(|node| is_uneven(node) && is_loose(node));
        Some(format!("the coastline has a loose end at node {}", loose.or(left)?))
    };
    coasts().filter_map(|way| Some((way.key(), flaw(way)?))).collect()
}
