//! Nodes that moved far. Each cost is a share of the point's worth, or of its way's if it has no tags.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Damage, Finding, worth};
use crate::base::format::svg::distance_text;
use crate::base::geometry::flat_metres;
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Element, Key, Location, Vertex};
use crate::changes::Edits;
use crate::changes::edits::vertices;
use crate::changes::ground::Segments;
use crate::changes::tags::is_bare;
use crate::changes::words::moved_metres;

const DRAGGED_METRES: f64 = 200.0;
/// A node went along a way if it left the way's line by under this share of its move.
const ALONG_SHARE: f64 = 0.2;
/// The share of its worth that a point loses with its place, and a way with one node's.
const POINT_SHARE: f64 = 0.8;
const WAY_SHARE: f64 = 0.3;
/// A point is wholly lost once it has moved so many times its play.
const LOST_PLAYS: f64 = 3.0;

/// How far a point may move and still stand for the same spot. What is important is often large.
fn play_metres(point: &Element) -> f64 {
    match point.tags.get("place") {
        Some("country" | "state" | "region" | "county" | "sea" | "ocean") => 20_000.0,
        Some(_) => 300.0,
        None if point.tags.get("natural").is_some_and(|kind| kind != "tree") => 100.0,
        None => (25.0 * worth::of(point).sqrt()).max(40.0),
    }
}

/// The lines of ways, by way and side. Many nodes of one may have moved.
#[derive(Default)]
pub struct Lines(FxHashMap<(Key, Side), Segments>);

impl Lines {
    /// Whether each side of the way passes the place that a node has on the other side.
    fn is_along(&mut self, way: &Action, places: [Location; 2], metres: f64) -> bool {
        Side::BOTH.into_iter().all(|side| {
            let line = self.0.entry((way.key(), side)).or_insert_with(|| Segments::of([way], side));
            line.pass(places[side.other()], ALONG_SHARE * metres)
        })
    }
}

pub fn moved(node: &Action, edits: &Edits, lines: &mut Lines) -> Option<Finding> {
    let old = &node.side(Old)?.element;
    let new = &node.side(New)?.element;
    let places = [old.location()?, new.location()?];
    if places[Old] == places[New] {
        return None;
    }
    let play = if is_bare(node) { DRAGGED_METRES } else { play_metres(old) };
    // The exact distance costs far more, and few nodes come near the limit.
    if flat_metres(places[Old], places[New]) < 0.9 * play.min(DRAGGED_METRES) {
        return None;
    }
    let metres = moved_metres(node).filter(|&metres| metres > play.min(DRAGGED_METRES))?;
    let ways = edits.ways_on(node.key().id, New);
    let has_slid = !ways.is_empty() && ways.iter().all(|way| lines.is_along(way, places, metres));
    let share = match is_bare(node) {
        true if has_slid => 0.0,
        true => WAY_SHARE,
        false => POINT_SHARE * ((metres / play - 1.0) / (LOST_PLAYS - 1.0)).clamp(0.0, 1.0),
    };
    let along = if has_slid { ", along its way" } else { "" };
    let detail = format!("moved {}{along}", distance_text(metres));
    let finding = Finding::new(Damage::Dragged, share, detail);
    Some(if metres > DRAGGED_METRES { finding } else { finding.mild() })
}

/// Of a way in which a far node that was there before stands in place of one of its own. An editor
/// merges the two when one is dropped on the other, so neither has moved.
pub fn merged(way: &Action, edits: &Edits, lines: &mut Lines) -> Option<Finding> {
    if way.nodes(Old) == way.nodes(New) {
        return None;
    }
    let [old, new] = Side::BOTH.map(|side| vertices(way.side(side)));
    let [had, has] = Side::BOTH.map(|side| FxHashSet::from_iter(way.nodes(side)));
    let neighbours = |line: &[Vertex], index: usize| {
        [index.wrapping_sub(1), index + 1].map(|index| line.get(index).and_then(|it| it.node))
    };
    let is_gone = |(_, vertex): &(usize, &Vertex)| vertex.node.is_some_and(|id| !has.contains(&id));
    let gone = old.iter().enumerate().filter(is_gone);
    let gone = FxHashMap::from_iter(gone.map(|(index, vertex)| (neighbours(old, index), vertex)));
    new.iter().enumerate().find_map(|(index, vertex)| {
        let node = vertex.node.filter(|id| !had.contains(id) && !edits.is_only_on(*id, New))?;
        let beside = neighbours(new, index);
        let former = gone.get(&beside)?;
        let places = [former.location?, vertex.location?];
        let former = former.node?;
        let metres = flat_metres(places[Old], places[New]);
        // An end that is left standing was only taken off the way.
        let is_merged = !beside.contains(&None) || edits.is_only_on(former, Old);
        (metres > DRAGGED_METRES && is_merged && !lines.is_along(way, places, metres)).then(|| {
            let apart = distance_text(metres);
            let detail = format!("its node {former} gave way to node {node}, {apart} away");
            Finding::new(Damage::Dragged, WAY_SHARE, detail).at(vertex.location)
        })
    })
}
