//! Harm to the coastline, which must be closed and have the land on its left.
//!
//! An adiff does not show unedited neighbours, so the coast beyond them is taken to have been whole.
//! A ring that now has its land inside is not flagged.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Damage, Finding};
use crate::base::geometry::is_counter_clockwise;
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Key};
use crate::changes::edits::vertices;
use crate::changes::tags::is_coast;
use crate::changes::{Edits, is_reversed};

/// Bounds the walk along the coast from one way.
const MAX_WALKED_WAYS: usize = 100;

fn was_reversed(way: &Action) -> bool {
    is_coast(way, Old) && is_coast(way, New) && is_reversed(way.nodes(Old), way.nodes(New))
}

/// Whether a reversed way now runs as it should: round an island with the land inside, or on into
/// a coast that was left as it was.
fn is_set_right(way: &Action, edits: &Edits) -> bool {
    let is_as_it_was = |other: &Action| is_coast(other, Old) && !was_reversed(other);
    let meeting = |node: Option<&u64>, end: fn(&[u64]) -> Option<&u64>| {
        let mut others = edits.ways_on(*node?, New).iter().copied();
        others.find(|other| is_coast(other, New) && end(other.nodes(New)) == node)
    };
    let mut walked = FxHashSet::default();
    let onward =
        std::iter::successors(Some(way), |way| meeting(way.nodes(New).last(), <[u64]>::first));
    let onward = onward.take_while(|way| walked.insert(way.key())).take(MAX_WALKED_WAYS);
    let coast = Vec::from_iter(onward);
    if coast[coast.len() - 1].nodes(New).last() == way.nodes(New).first() {
        return is_counter_clockwise(&Vec::from_iter(
            coast.iter().flat_map(|way| way.new.locations()),
        ));
    }
    coast.into_iter().chain(meeting(way.nodes(New).first(), <[u64]>::last)).any(is_as_it_was)
}

/// Each coastline goes on where another ends, so the changeset must leave as many ends and
/// beginnings at each node as it found.
pub fn broken(edits: &Edits, cost: f64) -> FxHashMap<Key, Finding> {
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
    for (way, side) in coasts().flat_map(|way| Side::BOTH.map(|side| (way, side))) {
        ends(way, side)
            .into_iter()
            .for_each(|(node, sign)| balance.entry(node).or_default()[side] += sign);
    }
    let flaw = |way: &Action| {
        let finding = |node: Option<u64>, detail: String| {
            let mut corners = [New, Old].into_iter().flat_map(|side| vertices(way.side(side)));
            let at = corners.find(|vertex| node.is_some() && vertex.node == node);
            Finding::new(Damage::BrokenCoastline, cost, detail).at(at.and_then(|it| it.location))
        };
        if was_reversed(way) {
            let detail = "it was reversed, so land and water change sides";
            return (!is_set_right(way, edits)).then(|| finding(None, detail.into()));
        }
        let is_ring = is_coast(way, New) && way.nodes(New).first() == way.nodes(New).last();
        let is_uneven = |node: &u64| balance[node][Old] != balance[node][New];
        // An end that is now within a coastline, or gave way to a ring, was loose before.
        let is_left = |node: &u64| {
            !is_ring
                && !edits.is_only_on(*node, Old)
                && !edits.ways_on(*node, New).iter().any(|way| is_coast(way, New))
        };
        let is_loose = |node: &u64| {
            edits.is_only_on(*node, New)
                || edits.ways_on(*node, Old).iter().any(|way| {
                    is_coast(way, Old) && !ends(way, Old).iter().any(|end| end.0 == *node)
                })
                || balance[node][Old] == 0 && ends(way, Old).iter().any(|end| end.0 == *node)
        };
        let left = ends(way, Old)
            .into_iter()
            .map(|end| end.0)
            .find(|node| is_uneven(node) && is_left(node));
        let loose = ends(way, New)
            .into_iter()
            .map(|end| end.0)
            .filter(|node| is_uneven(node) && is_loose(node))
            .min_by_key(|node| {
                edits.ways_on(*node, New).iter().filter(|it| is_coast(it, New)).count()
            });
        let if_it_goes_on = "so any that goes on from there has a loose end";
        let left =
            left.map(|node| (node, format!("the coastline has left node {node}, {if_it_goes_on}")));
        let flaw_at = |node: u64| match balance[&node][New].abs() {
            ..=1 => format!("the coastline has a loose end at node {node}"),
            _ => format!("two coastlines run against each other at node {node}"),
        };
        let (node, detail) = loose.map(|node| (node, flaw_at(node))).or(left)?;
        Some(finding(Some(node), detail))
    };
    coasts().filter_map(|way| Some((way.key(), flaw(way)?))).collect()
}
