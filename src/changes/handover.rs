//! How much ground went from one way to another, by nodes and by place together, and whether that
//! is enough to make the two kin.

use rustc_hash::FxHashSet;

use super::edits::{Edits, length, vertices};
use super::ground::REAL_METRES;
use super::lineage::{Ground, Lineage, Link, both_stay};
use super::redrawn;
use super::words::moved_metres;
use crate::base::geometry::{Shape, is_area_way, is_closed, is_counter_clockwise};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Kind, Placed, Vertex};

/// From this share of its length on, a way has gone to others, or come from them.
const MOST: f64 = 0.5;
/// The same for an area's outline, of which the walls between the pieces do not pass.
const MOST_OF_AN_OUTLINE: f64 = 0.25;
/// Where places confirm this much of what nodes tell, the nodes are the more exact.
const MEASURED_SHARE: f64 = 0.8;
const SHIFT_METRES: f64 = 3.0;

/// Ground that went between two ways, the old one first.
pub struct Handover<'a> {
    pub ways: [&'a Action; 2],
    pub ground: Ground,
    /// What a deleted way had that the other had already.
    doubled_metres: f64,
    /// How many stretches went as they were.
    stretches: usize,
    /// Only their places tie them, and neither is split or joined otherwise.
    pub is_redrawn: bool,
}

/// Those that make ways kin, and the slight ones.
pub fn find<'a>(edits: &Edits<'a>) -> (Vec<Handover<'a>>, Vec<Handover<'a>>) {
    let lineage = Lineage::of(edits);
    let mut by_place = redrawn::find(edits, &lineage);
    let ways = |(from, to)| edits.get(from).zip(edits.get(to)).map(<[_; 2]>::from);
    let by_nodes = lineage.links.iter().filter_map(|(&key, link)| {
        let ways = ways(key)?;
        let ground = ground_of(ways, link, by_place.remove(&key).unwrap_or_default(), edits);
        let doubled_metres = if link.stretches > 0 { doubled_metres(ways, edits) } else { 0.0 };
        Some(Handover {
            ways,
            ground,
            doubled_metres,
            stretches: link.stretches,
            is_redrawn: false,
        })
    });
    let (mut real, slight): (Vec<_>, Vec<_>) = by_nodes.partition(|it| it.is_real(edits));
    real.extend(by_place.into_iter().filter_map(|(key, ground)| {
        let handover = Handover {
            ways: ways(key)?,
            ground,
            doubled_metres: 0.0,
            stretches: 0,
            is_redrawn: true,
        };
        Some(Handover { is_redrawn: !handover.goes_on(), ..handover })
    }));
    let sides = |handover: &Handover| Side::BOTH.map(|side| (handover.ways[side].key(), side));
    let cut = FxHashSet::from_iter(real.iter().filter(|it| !it.is_redrawn).flat_map(sides));
    for handover in &mut real {
        handover.is_redrawn &= !sides(handover).iter().any(|side| cut.contains(side));
    }
    (real, slight)
}

/// Weighs what the nodes tell of two ways against what their places tell.
fn ground_of(ways: [&Action; 2], link: &Link, by_place: Ground, edits: &Edits) -> Ground {
    let Link { whole, recut, .. } = *link;
    // Between ways that both stay, nodes may change hands while each line lies as it did.
    if both_stay(ways) {
        let less = whole.metres.min(by_place.metres);
        let more = whole.metres.max(by_place.metres);
        return if less >= MEASURED_SHARE * more { whole } else { by_place };
    }
    // A new way between the same nodes may as well be a second carriageway.
    let is_borne_out = by_place.metres >= MEASURED_SHARE * recut.metres;
    let trusts_nodes =
        recut.metres > by_place.metres && (is_borne_out || have_shifted(ways, edits));
    let rest = if trusts_nodes { recut } else { by_place };
    Ground {
        metres: rest.metres + whole.metres,
        turned_metres: rest.turned_metres + whole.turned_metres,
    }
}

fn doubled_metres([from, to]: [&Action; 2], edits: &Edits) -> f64 {
    let is_kept = |end: &Vertex| {
        let has_it = |side, node| edits.ways_on(node, side).iter().any(|way| way.key() == to.key());
        end.node.is_some_and(|node| has_it(Old, node) && has_it(New, node))
    };
    let line = if from.side(New).is_none() { vertices(from.side(Old)) } else { &[] };
    line.windows(2).filter(|pair| pair.iter().all(is_kept)).map(length).sum()
}

/// Whether a node of the shorter way has moved, so that places may mislead.
fn have_shifted([from, to]: [&Action; 2], edits: &Edits) -> bool {
    let shorter = if to.nodes(New).len() < from.nodes(Old).len() { New } else { Old };
    let nodes = [from.nodes(Old), to.nodes(New)][shorter].iter();
    let mut moves = nodes.filter_map(|&node| moved_metres(edits.get(Kind::Node.key(node))?));
    moves.any(|metres| metres > SHIFT_METRES)
}

fn area(way: &Action, side: Side) -> Option<&Placed> {
    way.side(side).filter(|side| is_area_way(&side.element))
}

pub fn is_most(metres: f64, way: &Action, side: Side, edits: &Edits) -> bool {
    metres >= edits.length(way, side) * area(way, side).map_or(MOST, |_| MOST_OF_AN_OUTLINE)
}

impl Handover<'_> {
    /// How much of the way on that `side` it accounts for.
    pub fn metres_of(&self, side: Side) -> f64 {
        self.ground.metres + if side == Old { self.doubled_metres } else { 0.0 }
    }

    /// Whether the way that came or went meets the one that stays end to end, as a piece of it would.
    fn goes_on(&self) -> bool {
        let ends = |nodes: &[u64]| [nodes.first().copied(), nodes.last().copied()];
        Side::BOTH.into_iter().any(|side| {
            let [ours, theirs] = self.ways.map(|way| ends(way.nodes(side)));
            ours.iter().flatten().any(|end| theirs.contains(&Some(*end)))
        })
    }

    pub fn is_turned(&self, edits: &Edits) -> bool {
        // The shores of two islands face each other, though both run the same way round.
        let turning = |side: Side| {
            let ring = self.ways[side].side(side).filter(|way| is_closed(&way.element))?;
            Some(is_counter_clockwise(&Vec::from_iter(ring.locations())))
        };
        if let Some((old, new)) = turning(Old).zip(turning(New)) {
            return old != new;
        }
        // A few metres have no direction to speak of, if their nodes were merged or moved.
        let is_slight = self.stretches == 0 && self.ground.metres < REAL_METRES;
        let is_rebuilt = || self.ways[New].old.is_some() || have_shifted(self.ways, edits);
        self.ground.is_turned() && !(is_slight && is_rebuilt())
    }

    /// Otherwise a junction slid, or a border between areas moved.
    fn is_real(&self, edits: &Edits) -> bool {
        let is_much_of = |side: Side| {
            let way = self.ways[side];
            let is_most_stretches = 2 * self.stretches >= way.nodes(side).len();
            let metres = self.metres_of(side);
            way.side(side.other()).is_none()
                && (is_most(metres, way, side, edits) || is_most_stretches)
        };
        let is_much = is_much_of(Old) || is_much_of(New);
        // A new roundabout lies along some metres of the road that it meets.
        // And a way that is no longer than it was has only taken the nodes of its double.
        let [_, to] = self.ways;
        let has_grown = edits.length(to, New) - edits.length(to, Old) >= self.ground.metres / 2.0;
        let is_sure = self.stretches > 0 && has_grown || both_stay(self.ways);
        match Side::BOTH.map(|side| area(self.ways[side], side)) {
            [None, None] => is_much || is_sure && self.ground.metres >= REAL_METRES,
            // Neighbours share walls too.
            [Some(old), Some(new)] => is_much && Shape::of(old).overlap(&Shape::of(new)) > MOST,
            _ => is_much,
        }
    }
}
