//! What has been edited near some things. The packed layout has no index by place, so its nodes are scanned.

use std::collections::BTreeSet;

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::base::geometry::{Nearby, widened};
use crate::base::model::{Bounds, Element, Key, Kind, Placed, Time};
use crate::base::sys::parallel::batches;
use crate::changes::revert::stored::{Stored, is_edited_since};
use crate::changes::successors::reach_metres;

/// In a larger database without an index by place, only the nodes that were made since are read.
const MAX_SCANNED_NODES: u64 = 5_000_000;
/// A long line is looked for in a box around each few of its nodes.
const NODES_PER_BOX: usize = 16;

/// The tagged elements that have a node near one of the `things`, and were edited `since`.
pub fn edited_near(things: &[&Placed], since: Time, stored: &Stored) -> Result<Vec<Key>> {
    let nodes = nodes_near(things, since, stored)?;
    // Old nodes are not always read, and the thing may have been drawn again over its own.
    let own = things.iter().flat_map(|thing| thing.descendants());
    let mut all = BTreeSet::from_iter(nodes.into_iter().chain(own));
    for kind in [Kind::Node, Kind::Way] {
        let members = Vec::from_iter(all.iter().copied().filter(|key| key.kind == kind));
        stored.load_users(members.iter().copied())?;
        for member in members {
            all.extend(stored.users(member)?);
        }
    }
    stored.load(all.iter().copied())?;
    // A relation can be large, and is a twin only of one like it, or as an area.
    let types = FxHashSet::from_iter(things.iter().filter_map(|it| it.element.tags.get("type")));
    let may_be_twin = |other: &Element| {
        let is_wanted = |kind: &str| kind == "multipolygon" || types.contains(kind);
        !other.tags.is_empty()
            && is_edited_since(other, since)
            && (other.kind() != Kind::Relation || other.tags.get("type").is_some_and(is_wanted))
    };
    let mut found = Vec::new();
    for key in all {
        found.extend(stored.get(key)?.filter(may_be_twin).map(|_| key));
    }
    Ok(found)
}

fn nodes_near(things: &[&Placed], since: Time, stored: &Stored) -> Result<Vec<Key>> {
    let mut extents = Vec::new();
    // A relation's twin has its members.
    for thing in things.iter().filter(|it| it.element.tags.get("type") != Some("route")) {
        let points = Vec::from_iter(thing.locations());
        let starts = (0..points.len()).step_by(NODES_PER_BOX);
        let runs = starts.map(|start| points[start..].iter().take(NODES_PER_BOX + 1).copied());
        let reach = reach_metres(&thing.element);
        extents.extend(runs.filter_map(Bounds::around).map(|bounds| widened(bounds, reach)));
    }
    let snapshot = stored.snapshot;
    let mut found = Vec::new();
    if extents.is_empty() {
        return Ok(found);
    }
    let is_large = snapshot.ids(Kind::Node, true)?.0 > MAX_SCANNED_NODES;
    let first = if is_large { stored.node_id_at(since)? } else { 0 };
    let boxes = Nearby::of_degrees(extents.iter().copied());
    for ids in batches(snapshot.nodes_near(&extents, first)?, 1 << 16) {
        snapshot.locations(&ids?, |node, at| {
            found.extend(boxes.holds(at).then(|| Kind::Node.key(node)));
        })?;
    }
    Ok(found)
}
