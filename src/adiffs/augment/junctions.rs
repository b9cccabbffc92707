//! Finds the junctions that roads were taken off. The other road is not edited, so no action shows it.

use std::collections::BTreeSet;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::timeline::{Position, Timeline};
use crate::base::model::{Junction, Key, Kind, LeftNode};
use crate::database::osmx::Snapshot;

/// More roads on one node tell nothing more.
const MAX_ROADS: usize = 4;

/// By the way, and its version that left them.
pub type Left = FxHashMap<(Key, u32), BTreeSet<Junction>>;

/// An edit of a road's nodes.
struct Edit {
    way: Key,
    version: u32,
    position: Position,
    kept: FxHashSet<u64>,
    dropped: Vec<LeftNode>,
}

/// Where a road no longer meets another at all.
pub fn left(timeline: &mut Timeline, snapshot: &Snapshot) -> Result<Left> {
    let mut edits = Vec::new();
    for (position, new) in timeline.edits().filter(|(_, edit)| edit.is_road()) {
        let old = timeline.live_at(new.key(), position).filter(|old| old.body != new.body);
        let Some(old) = old.filter(|old| old.is_road()) else { continue };
        let kept = FxHashSet::from_iter(new.nodes().iter().copied());
        let dropped = LeftNode::all(old.nodes(), |node| kept.contains(node));
        edits.push(Edit { way: new.key(), version: new.version, position, kept, dropped });
    }
    let dropped = edits.iter().flat_map(|edit| &edit.dropped).map(|it| it.node);
    let ways_on = ways_ever_on(dropped, timeline, snapshot)?;
    let ways = BTreeSet::from_iter(ways_on.values().flatten().copied());
    timeline.load(snapshot, ways.into_iter())?;
    let mut left = Left::default();
    for Edit { way, version, position, kept, dropped } in edits {
        for dropped in dropped {
            let node = dropped.node;
            let others = ways_on[&node].iter().filter(|other| **other != way);
            let others = others.filter_map(|other| timeline.live_at(*other, position));
            let roads = others.filter(|other| other.is_road() && other.nodes().contains(&node));
            let roads = Vec::from_iter(roads.take(MAX_ROADS));
            if roads.iter().any(|road| dropped.is_reached_by(road.nodes())) {
                continue;
            }
            for road in roads {
                if !road.nodes().iter().any(|node| kept.contains(node)) {
                    let junction = Junction { node, road: road.id };
                    left.entry((way, version)).or_default().insert(junction);
                }
            }
        }
    }
    Ok(left)
}

/// The ways that have each node, in the database or in an edit.
fn ways_ever_on(
    nodes: impl Iterator<Item = u64>,
    timeline: &Timeline,
    snapshot: &Snapshot,
) -> Result<FxHashMap<u64, BTreeSet<Key>>> {
    let mut ways_on = FxHashMap::from_iter(nodes.map(|node| (node, BTreeSet::new())));
    let mut nodes = Vec::from_iter(ways_on.keys().copied());
    nodes.sort_unstable();
    let mut add = |node: u64, way: Key| ways_on.get_mut(&node).map(|ways| ways.insert(way));
    snapshot.parents((Kind::Node, Kind::Way), &nodes, |node, way| _ = add(node.id, way))?;
    for (_, road) in timeline.edits().filter(|(_, edit)| !nodes.is_empty() && edit.is_road()) {
        road.nodes().iter().for_each(|&node| _ = add(node, road.key()));
    }
    Ok(ways_on)
}
