//! A changeset's actions by element, and what a way's two sides have in common.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::tags::is_coast;
use crate::base::geometry::flat_metres;
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Key, Kind, Location, Placed, Vertex};

/// More ways on one node or stretch tell nothing more, and would make the work quadratic.
pub(super) const MAX_SHARERS: usize = 8;
/// What a stretch counts for if its ends have no position.
const USUAL_METRES: f64 = 10.0;

/// Two neighbouring nodes of a way, the lower id first.
pub type Stretch = [u64; 2];

pub fn stretches(nodes: &[u64]) -> impl Iterator<Item = Stretch> {
    nodes.windows(2).map(|ends| [ends[0].min(ends[1]), ends[0].max(ends[1])])
}

pub(super) fn stretch_of(pair: &[Vertex]) -> Option<Stretch> {
    stretches(&[pair[0].node?, pair[1].node?]).next()
}

/// Arrays of two are by side: 0 for before, and 1 for after.
pub struct Edits<'a> {
    pub actions: &'a [Action],
    by_key: FxHashMap<Key, &'a Action>,
    ways_on: [FxHashMap<u64, Vec<&'a Action>>; 2],
    /// By kind of element.
    lowest_created: [u64; 3],
    /// By way and side. A way is asked for once for each of its pieces.
    lengths: RefCell<FxHashMap<(Key, Side), f64>>,
}

impl<'a> Edits<'a> {
    pub(super) fn new(actions: &'a [Action]) -> Edits<'a> {
        let mut ways_on = <[FxHashMap<u64, Vec<&Action>>; 2]>::default();
        let mut lowest_created = [u64::MAX; 3];
        for action in actions {
            if action.is_creation() {
                let lowest = &mut lowest_created[action.key().kind as usize];
                *lowest = action.key().id.min(*lowest);
            }
            for (side, ways_on) in Side::BOTH.into_iter().zip(&mut ways_on) {
                for &node in action.nodes(side) {
                    let ways = ways_on.entry(node).or_default();
                    if ways.len() < MAX_SHARERS
                        && ways.last().map(|way| way.key()) != Some(action.key())
                    {
                        ways.push(action);
                    }
                }
            }
        }
        let by_key = actions.iter().map(|action| (action.key(), action)).collect();
        Edits { actions, by_key, ways_on, lowest_created, lengths: RefCell::default() }
    }

    pub fn get(&self, key: Key) -> Option<&'a Action> {
        self.by_key.get(&key).copied()
    }

    /// In metres.
    pub(super) fn length(&self, way: &Action, side: Side) -> f64 {
        let mut known = self.lengths.borrow_mut();
        *known.entry((way.key(), side)).or_insert_with(|| length(vertices(way.side(side))))
    }

    /// Only those that the adiff shows.
    pub fn ways_on(&self, node: u64, side: Side) -> &[&'a Action] {
        self.ways_on[side].get(&node).map_or(&[], Vec::as_slice)
    }

    /// Whether the changeset made or deleted the node, so that it is on the map on that `side` alone.
    pub fn is_only_on(&self, node: u64, side: Side) -> bool {
        self.get(Kind::Node.key(node)).is_some_and(|action| action.side(side.other()).is_none())
    }

    /// Of an edited coastline: the edited coastlines that have one of its ends, before or after.
    pub(super) fn coasts_at_ends(&self, way: &Action) -> impl Iterator<Item = &'a Action> {
        let is_edited_coast =
            |way: &Action| way.is_edit() && (is_coast(way, Old) || is_coast(way, New));
        let lines = Side::BOTH.map(|side| if is_edited_coast(way) { way.nodes(side) } else { &[] });
        let ends =
            lines.into_iter().flat_map(|nodes| nodes.first().into_iter().chain(nodes.last()));
        let others =
            ends.flat_map(|&end| self.ways_on(end, Old).iter().chain(self.ways_on(end, New)));
        others.copied().filter(move |other| is_edited_coast(other))
    }

    pub(super) fn has_created_below(&self, key: Key) -> bool {
        self.lowest_created[key.kind as usize] < key.id
    }

    /// The ways whose node lists it edited, and that can be seen.
    pub(super) fn redrawn_ways(&self) -> impl Iterator<Item = &'a Action> {
        self.actions.iter().filter(|action| {
            action.key().kind == Kind::Way
                && action.is_edit()
                && !action.has_hidden_side()
                && action.nodes(Old) != action.nodes(New)
        })
    }
}

/// A way's nodes with their positions.
pub(super) fn vertices(side: Option<&Placed>) -> &[Vertex] {
    side.filter(|side| side.element.kind() == Kind::Way)
        .and_then(|side| side.lines.first())
        .map_or(&[], |line| line)
}

pub(super) fn ends(pair: &[Vertex]) -> Option<[Location; 2]> {
    Some([pair[0].location?, pair[1].location?])
}

pub(super) fn length(line: &[Vertex]) -> f64 {
    line.windows(2).map(|pair| ends(pair).map_or(USUAL_METRES, |[a, b]| flat_metres(a, b))).sum()
}

/// Whether most steps between the entries that both lists have now go the other way. That also
/// serves for rings.
pub fn is_reversed<T: Copy + Eq + std::hash::Hash>(before: &[T], after: &[T]) -> bool {
    if before == after {
        return false;
    }
    let common = |list: &[T], other: &[T]| {
        let other = FxHashSet::from_iter(other);
        Vec::from_iter(list.iter().copied().filter(|entry| other.contains(entry)))
    };
    let (before, after) = (common(before, after), common(after, before));
    let mut steps = FxHashMap::<[T; 2], i64>::default();
    for pair in before.windows(2) {
        *steps.entry([pair[0], pair[1]]).or_default() += 1;
        *steps.entry([pair[1], pair[0]]).or_default() -= 1;
    }
    let agreement: i64 = after.windows(2).filter_map(|pair| steps.get(&[pair[0], pair[1]])).sum();
    after.len() > 1 && -2 * agreement > after.len() as i64 - 1
}
