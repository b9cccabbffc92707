//! What became of things in later changesets. The edits in between are unknown, so the two states
//! are read as one changeset, by the rules for any other.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::edits::Edits;
use super::replacement::{self, NAMED_METRES, UNNAMED_METRES};
use super::{Did, Tie, kinship};
use crate::base::model::Side::{self, Old};
use crate::base::model::{Action, Author, Body, Element, Key, Kind, Placed, Tags};
use crate::base::sys::order::map_of;

/// No successor lies farther from its thing.
pub const FARTHEST_METRES: f64 = NAMED_METRES;

/// Another object that has some of a thing's ground, or stands for it.
#[derive(Clone, Copy)]
pub struct Successor {
    pub key: Key,
    pub is_turned: bool,
    /// None where it took only a few metres.
    pub tie: Option<Tie>,
}

/// Those of one thing.
pub struct Successors {
    pub all: Vec<Successor>,
    /// The thing is gone, and its successors have under half of it.
    pub is_mostly_lost: bool,
}

/// By each object that has any. `actions` lead from the earlier state to the later, and need no
/// untagged nodes. A thing that was there all along is no successor for taking another's place.
pub fn find(mut actions: Vec<Action>) -> BTreeMap<Key, Successors> {
    actions.extend(nodes_that_came_or_went(&actions));
    let things = kinship::find(&Edits::new(&actions));
    let found = things.iter().filter_map(|(&key, thing)| {
        let kin = thing.successors.iter().filter(|kin| kin.tie != Tie::Host);
        let kin = kin.map(|kin| Successor {
            key: kin.action.key(),
            is_turned: kin.is_turned,
            tie: Some(kin.tie),
        });
        let slight = |way: &&Action| Successor { key: way.key(), is_turned: false, tie: None };
        let successors = Vec::from_iter(kin.chain(thing.neighbours.iter().map(slight)));
        let is_mostly_lost = thing.did.contains(&Did::Deleted);
        (!successors.is_empty()).then_some((key, Successors { all: successors, is_mostly_lost }))
    });
    map_of(found)
}

/// Pairs of a point or area that went and each that may be its successor, also where `find` has doubts.
pub fn likely(actions: &[Action]) -> Vec<(Key, Key)> {
    replacement::likely(&Edits::new(actions))
}

/// How far from a thing its successor may lie.
pub fn reach_metres(thing: &Element) -> f64 {
    if thing.tags.get("name").is_some() { NAMED_METRES } else { UNNAMED_METRES }
}

/// Those that the ways have on one side alone.
fn nodes_that_came_or_went(actions: &[Action]) -> Vec<Action> {
    let ways = || actions.iter().filter(|action| action.key().kind == Kind::Way);
    let mut told = FxHashSet::from_iter(actions.iter().map(Action::key));
    let mut nodes = Vec::new();
    for side in Side::BOTH {
        let others = FxHashSet::from_iter(ways().flat_map(|way| way.nodes(side.other())));
        for vertex in ways().filter_map(|way| way.side(side)).flat_map(|way| &way.lines).flatten() {
            let is_news = |id: &u64| !others.contains(id) && told.insert(Kind::Node.key(*id));
            let Some(id) = vertex.node.filter(is_news) else { continue };
            let author = Author::default();
            let tags = Tags::default();
            let body = Body::Node(vertex.location);
            let element = Element { id, version: 0, visible: true, author, tags, body };
            let node = Some(Placed { element, lines: Vec::new() });
            nodes.extend(if side == Old {
                Action::between(node, None)
            } else {
                Action::between(None, node)
            });
        }
    }
    nodes
}
