//! What lies between the two sides of a changeset's action, and cannot be seen on them.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::{Key, Kind};

/// How an element without an old side came to be there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// Only its version can tell.
    #[default]
    Unsaid,
    /// The changeset made its version 1, and edited it again.
    Created,
    /// The database holds part of the map, and the element may have been outside that.
    Entered,
    /// Another program's adiff does not say whether the changeset made its earlier versions.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    pub start: Start,
    /// The versions that other changesets made, in order.
    pub between: Vec<RangeInclusive<u32>>,
    /// Others may have made more of them, since it comes from a program that does not say.
    pub is_unsure: bool,
    /// Of a road: the junctions that the changeset took it off.
    pub left: BTreeSet<Junction>,
    /// Nothing took its place in the whole changeset, of which a filter has dropped some.
    pub is_lost: bool,
}

/// A node of a road, and another road that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Junction {
    pub node: u64,
    pub road: u64,
}

/// A node that a road has left.
pub struct LeftNode {
    pub node: u64,
    /// The nearest nodes that the road has kept, before it and after it.
    kept: [Option<u64>; 2],
}

impl LeftNode {
    /// Among a road's `old` nodes, in their order.
    pub fn all(old: &[u64], is_kept: impl Fn(&u64) -> bool) -> Vec<LeftNode> {
        let mut all = Vec::new();
        let mut runs = old.chunk_by(|a, b| !is_kept(a) && !is_kept(b)).peekable();
        let mut before = None;
        while let Some(run) = runs.next() {
            if is_kept(&run[0]) {
                before = Some(run[0]);
            } else {
                let kept = [before, runs.peek().map(|after| after[0])];
                all.extend(run.iter().map(|&node| LeftNode { node, kept }));
            }
        }
        all
    }

    /// Whether a road on that node, which has these `nodes`, leads to it from where ours still
    /// runs. Then only a double went.
    pub fn is_reached_by(&self, nodes: &[u64]) -> bool {
        self.kept.iter().flatten().any(|kept| nodes.contains(kept))
    }
}

/// The versions on the two sides of an action. Zero is unknown.
#[derive(Clone, Copy, Debug)]
pub struct Versions {
    pub old: Option<u32>,
    pub new: u32,
    pub visible: bool,
}

impl History {
    pub fn is_empty(&self) -> bool {
        *self == History::default()
    }

    /// The roads that it met at a node which it has left.
    pub fn roads_left(&self, node: u64) -> impl Iterator<Item = Key> {
        let all = self.left.range(Junction { node, road: 0 }..=Junction { node, road: u64::MAX });
        all.map(|junction| Kind::Way.key(junction.road))
    }

    /// Goes on with the `next` action of the same changeset. `so_far` spans the earlier ones.
    /// `augment` and `merge-adiffs` both do this, so that it does not matter where the feed was cut.
    pub fn extend(&mut self, so_far: Versions, next: Versions, of_next: &History) {
        if so_far.old.is_none() && (next.old.is_none() || !next.visible) {
            *self = if next.visible { of_next.clone() } else { History::default() };
            return;
        }
        if so_far.old.is_none() && so_far.visible && so_far.new == 1 && next.new > 1 {
            self.start = Start::Created;
        }
        self.is_unsure |= of_next.is_unsure;
        self.is_lost = of_next.is_lost;
        self.left.extend(&of_next.left);
        let first = so_far.new.saturating_add(1);
        // Without an old side, another changeset has deleted it.
        let last = next.old.unwrap_or(if so_far.visible { first } else { 0 });
        let gap = (so_far.new > 0 && first <= last).then_some(first..=last);
        for range in gap.into_iter().chain(of_next.between.iter().cloned()) {
            match self.between.last_mut() {
                Some(known) if known.end().saturating_add(1) >= *range.start() => {
                    *known = *known.start()..=*range.end().max(known.end())
                }
                _ => self.between.push(range),
            }
        }
    }
}
