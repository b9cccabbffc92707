//! Which ways now hold the ground that one way had.
//!
//! | Since then, the way was | Its tags | As a member that goes back |
//! |---|---|---|
//! | Split | Go back on each piece that still has the changeset's value | All pieces, in the relation's order. A turn restriction gets the piece that meets its via |
//! | Joined to another, or drawn on | Stay, unless the changeset made the same change to both | The relation stays, unless both were members |
//! | Drawn again | Stay | The relation stays |
//! | Reversed | What the changeset removed comes back turned: `oneway=yes` as `-1`, left as right. What it set and depends on direction stays, and so does what cannot be turned, such as `waterway=stream` | `forward` and `backward` are swapped |
//!
//! Up to 15 m of other ground are taken for a junction that slid, and an area may grow by half. An
//! area's tags do not go back on a piece of its outline.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::map::Map;
use super::stored::is_edited_since;
use crate::base::geometry::{Shape, between, flat_metres, is_area_way, is_closed};
use crate::base::model::{Action, Element, Key, Kind, Location, Placed, Time};
use crate::base::sys::order::Order;
use crate::changes::ground::{REDRAWN_METRES, Segments};
use crate::changes::successors::{self, Successor};
use crate::changes::tags::main_tag;
use crate::changes::{Tie, is_reversed};

/// A piece that was cut at new nodes is looked for this near to the former line.
const SEARCHED_METRES: f64 = 2.0 * REDRAWN_METRES;

/// An area that has grown by more may have been merged with another.
const MAX_GROWTH: f64 = 1.5;

pub struct Piece {
    pub way: Placed,
    /// It runs against the former way.
    pub is_turned: bool,
    /// It was split off, or is the way itself. Otherwise it is a new drawing, or took a few metres.
    pub is_descendant: bool,
}

impl Piece {
    pub fn key(&self) -> Key {
        self.way.element.key()
    }
}

fn ends(way: &Element) -> [Option<&u64>; 2] {
    [way.nodes().first(), way.nodes().last()]
}

/// Of a way as it was at the time `since`, in its order.
pub fn of(former: &Placed, since: Time, map: &Map) -> Result<Vec<Piece>> {
    let key = former.element.key();
    let nodes = former.element.nodes();
    let now = map.get(key)?.map(|now| map.place(now, None)).transpose()?;
    let own = |way: &Placed| Piece {
        is_turned: is_reversed(nodes, way.element.nodes()),
        is_descendant: true,
        way: way.clone(),
    };
    // An area may be cut in two between any of its corners.
    let is_uncut = |now: &Element| {
        let kept = FxHashSet::from_iter(now.nodes());
        match is_closed(&former.element) {
            true => is_closed(now) && nodes.iter().all(|node| kept.contains(node)),
            false => ends(&former.element).iter().flatten().all(|end| kept.contains(end)),
        }
    };
    if let Some(now) = now.as_ref().filter(|now| is_uncut(&now.element)) {
        return Ok(vec![own(now)]);
    }
    // Nodes that have been moved since are no news here.
    let former = map.place(former.element.clone(), Some(former))?;
    let line = Segments::along([&former]);
    let others = ways_along(&former, now.as_ref(), &line, since, map)?;
    let new = others.values().filter_map(|way| Action::between(None, Some(way.clone())));
    let actions = Action::between(Some(former.clone()), now.clone()).into_iter().chain(new);
    let successors = successors::find(actions.collect()).remove(&key).map(|found| found.all);
    let known = FxHashSet::from_iter(nodes);
    // A field may have come to share a few metres with it.
    let may_be_piece = |successor: &Successor| {
        let [ours, theirs] = [&former, &others[&successor.key]].map(|way| main_tag(&way.element));
        successor.tie.is_some() || ours.map(|tag| tag.0) == theirs.map(|tag| tag.0)
    };
    let mut pieces =
        Vec::from_iter(successors.into_iter().flatten().filter(may_be_piece).map(|successor| {
            let way = others[&successor.key].clone();
            let shared = way.element.nodes().iter().filter(|node| known.contains(node)).count();
            let is_descendant = successor.tie.is_some_and(|tie| tie != Tie::Redrawn || shared > 1);
            Piece { way, is_turned: successor.is_turned, is_descendant }
        }));
    pieces.extend(now.iter().map(own));
    let mut pieces = Vec::from_iter(pieces.into_iter().map(|it| (position(&it, &line), it)));
    pieces.order_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
    Ok(pieces.into_iter().map(|(_, piece)| piece).collect())
}

/// The ways edited since that have one of the former nodes, or go on from such a way along the `line`.
fn ways_along(
    former: &Placed,
    now: Option<&Placed>,
    line: &Segments,
    since: Time,
    map: &Map,
) -> Result<BTreeMap<Key, Placed>> {
    let near_ends = |way: &Placed| {
        let ends = way.lines[0].first().into_iter().chain(way.lines[0].last());
        let near = ends.filter(|end| end.location.is_some_and(|at| line.pass(at, SEARCHED_METRES)));
        Vec::from_iter(near.filter_map(|end| end.node))
    };
    let mut waiting = former.element.nodes().to_vec();
    waiting.extend(now.into_iter().flat_map(near_ends));
    map.stored.load_users(waiting.iter().map(|&node| Kind::Node.key(node)))?;
    let mut seen = FxHashSet::from_iter([former.element.key()]);
    let mut found = BTreeMap::new();
    while let Some(node) = waiting.pop() {
        let users = map.users(Kind::Node.key(node))?.into_iter();
        for key in users.filter(|key| key.kind == Kind::Way && seen.insert(*key)) {
            if let Some(way) = map.get(key)?.filter(|way| is_edited_since(way, since)) {
                let way = map.place(way, None)?;
                waiting.extend(near_ends(&way));
                found.insert(key, way);
            }
        }
    }
    Ok(found)
}

/// Where along the former `line` it lies: the segment, and the metres into that.
fn position(piece: &Piece, line: &Segments) -> Option<(usize, f64)> {
    let points = Vec::from_iter(piece.way.locations());
    let middles = points.windows(2).map(|ends| between([ends[0], ends[1]], 0.5));
    let passings = middles.flat_map(|middle| line.within(middle, SEARCHED_METRES));
    let nearest = passings.min_by(|a, b| a.metres.total_cmp(&b.metres))?;
    Some((nearest.index, flat_metres(nearest.segment[0], nearest.nearest)))
}

/// Whether a `way` runs beyond these `former` ones. It may have been drawn on, or joined to a way
/// with tags of its own: the database cannot tell which.
pub fn has_other_ground(way: &Placed, former: &[&Placed], map: &Map) -> Result<bool> {
    let area = |way: &Placed| Shape::of(way).area_m2();
    if former.iter().chain([&way]).all(|way| is_area_way(&way.element)) {
        return Ok(area(way) > MAX_GROWTH * former.iter().map(|way| area(way)).sum::<f64>());
    }
    let sets = Vec::from_iter(former.iter().map(|way| FxHashSet::from_iter(way.element.nodes())));
    let nodes = way.element.nodes();
    let line = &way.lines[0];
    let is_known = |index: &usize| sets.iter().any(|set| set.contains(&nodes[*index]));
    // It may bend as it likes between two nodes of one former way, unless that closes a ring.
    let is_bend = |from: usize, to: usize| {
        former.iter().zip(&sets).any(|(former, set)| {
            let closes = ends(&former.element) == [nodes.get(to), nodes.get(from)]
                && is_closed(&way.element) != is_closed(&former.element);
            set.contains(&nodes[from]) && set.contains(&nodes[to]) && !closes
        })
    };
    let last = nodes.len().saturating_sub(1);
    let stops =
        Vec::from_iter((0..nodes.len()).filter(|it| [0, last].contains(it) || is_known(it)));
    let runs = stops.windows(2).filter(|run| !is_bend(run[0], run[1]));
    let pairs = runs.flat_map(|run| line[run[0]..=run[1]].windows(2));
    let strange = Vec::from_iter(pairs.map(|pair| pair[0].location.zip(pair[1].location)));
    if strange.is_empty() {
        return Ok(false);
    }
    let today = former.iter().map(|way| map.place(way.element.clone(), Some(way)));
    let lines = Segments::along(&today.collect::<Result<Vec<_>>>()?);
    let is_along = |ends: [Location; 2]| {
        [0.0, 0.5, 1.0].iter().all(|share| lines.pass(between(ends, *share), REDRAWN_METRES))
    };
    Ok(!strange.into_iter().all(|ends| ends.is_some_and(|ends| is_along(ends.into()))))
}
