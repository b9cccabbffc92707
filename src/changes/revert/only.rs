//! Which of a changeset's edits are to be undone.
//!
//! With only tags, a new element keeps its tags, unless it is a piece of an older one. With only
//! geometry, nothing comes or goes but a way's untagged nodes.

use rustc_hash::FxHashSet;

use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Key, Kind};
use crate::changes::tags::is_bare;
use crate::changes::{Changes, Did};

/// With nothing set, all of them.
#[derive(Default)]
pub struct Only {
    /// The keys of the tags that go back.
    pub tags: Vec<String>,
    /// The positions of nodes, and the nodes of ways, go back.
    pub geometry: bool,
}

/// The objects whose shape or existence `--only-geometry` is about.
#[derive(Default)]
pub(super) struct Geometry {
    pub objects: FxHashSet<Key>,
    /// The ways among them whose nodes cannot go back unless a thing comes or goes.
    pub entangled: FxHashSet<Key>,
}

impl Only {
    /// Whether nothing is set.
    pub fn is_all(&self) -> bool {
        self.tags.is_empty() && !self.geometry
    }

    pub(super) fn takes_tag(&self, key: &str) -> bool {
        self.is_all() || self.tags.iter().any(|tag| tag == key)
    }

    pub(super) fn geometry_of(&self, changes: &Changes) -> Geometry {
        let mut found = Geometry::default();
        let edits = &changes.edits;
        if !self.geometry {
            return found;
        }
        let is_reshaped = |action: &Action| {
            action
                .side(Old)
                .zip(action.side(New))
                .is_some_and(|it| it.0.element.body != it.1.element.body)
        };
        let nodes = edits.actions.iter().filter(|action| action.key().kind == Kind::Node);
        found.objects.extend(nodes.filter(|node| is_reshaped(node)).map(Action::key));
        for change in &changes.all {
            for thing in change.things.iter().filter(|it| it.action.key().kind == Kind::Way) {
                let way = thing.action;
                let is_only_recut = thing.has_kin() && !change.has(Did::Reshaped);
                if !is_reshaped(way) || is_only_recut {
                    continue;
                }
                found.objects.insert(way.key());
                let nodes = way.nodes(Old).iter().chain(way.nodes(New));
                let nodes = nodes.filter_map(|&node| edits.get(Kind::Node.key(node)));
                let came_or_went = Vec::from_iter(nodes.filter(|node| !node.has_both_sides()));
                if thing.has_kin()
                    || !thing.neighbours.iter().all(|other| other.has_both_sides())
                    || !came_or_went.iter().all(|node| is_bare(node))
                {
                    found.entangled.insert(way.key());
                } else {
                    found.objects.extend(came_or_went.into_iter().map(Action::key));
                }
            }
        }
        found
    }
}
