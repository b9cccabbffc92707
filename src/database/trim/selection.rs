//! Which elements of a change file are kept: by any of their versions, and by their stored members.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::nearby::{NEAR_METRES, Nearby};
use crate::base::geometry::Zone;
use crate::base::model::{Element, Key, Kind, Location};
use crate::database::osmx::Snapshot;

pub struct Selection<'a> {
    zone: &'a Zone,
    snapshot: &'a Snapshot<'a>,
    near: geo::Rect,
    /// The last position in the file of each node that is near.
    positions: FxHashMap<u64, Location>,
    stored: FxHashSet<Key>,
    inside: FxHashSet<Key>,
    /// Of the ways that are kept.
    way_nodes: FxHashSet<u64>,
}

impl<'a> Selection<'a> {
    pub fn new(zone: &'a Zone, snapshot: &'a Snapshot) -> Selection<'a> {
        Selection {
            zone,
            snapshot,
            near: zone.surroundings(NEAR_METRES),
            positions: FxHashMap::default(),
            stored: FxHashSet::default(),
            inside: FxHashSet::default(),
            way_nodes: FxHashSet::default(),
        }
    }

    pub fn add(&mut self, versions: &[Element], nearby: &mut Nearby) -> Result<()> {
        let of_kind = |kind| versions.iter().filter(move |version| version.kind() == kind);
        for kind in Kind::ALL {
            let stored =
                self.snapshot.elements(kind, &sorted(of_kind(kind).map(|version| version.id)))?;
            self.stored.extend(stored.iter().map(Element::key));
        }
        let mut outside = Vec::new();
        for node in of_kind(Kind::Node) {
            let position = node.location().filter(|at| {
                geo::Intersects::intersects(&self.near, &geo::Coord::from(at.degrees()))
            });
            self.positions.extend(position.map(|at| (node.id, at)));
            if position.is_some_and(|at| self.zone.holds(at)) {
                self.inside.insert(node.key());
            } else if !self.stored.contains(&node.key()) {
                outside.push((node, position.is_some()));
            }
        }
        nearby.remember(&outside)?;

        // Members are looked up only for the relations that are not kept anyway.
        let relations = Vec::from_iter(
            of_kind(Kind::Relation).filter(|relation| !self.stored.contains(&relation.key())),
        );
        let members = |kind| {
            relations
                .iter()
                .flat_map(|relation| relation.children())
                .filter(move |key| key.kind == kind)
                .map(|key| key.id)
        };
        let mut stored_ways = Vec::new();
        self.snapshot
            .way_nodes(&sorted(members(Kind::Way)), |way, nodes| stored_ways.push((way, nodes)))?;
        let ways = || {
            of_kind(Kind::Way)
                .map(|way| (way.id, way.nodes()))
                .chain(stored_ways.iter().map(|(id, nodes)| (*id, &nodes[..])))
        };
        let nodes = sorted(ways().flat_map(|(_, nodes)| nodes).copied().chain(members(Kind::Node)));
        let mut known = nearby.positions(&nodes)?;
        self.snapshot.locations(&nodes, |node, location| {
            known.insert(node, location);
            self.inside.extend(self.zone.holds(location).then_some(Kind::Node.key(node)));
        })?;
        for (way, nodes) in ways() {
            let position = |node: u64| self.positions.get(&node).or(known.get(&node)).copied();
            let crosses = |ends: &[u64]| {
                position(ends[0])
                    .zip(position(ends[1]))
                    .is_some_and(|(from, to)| self.zone.is_crossed(from, to))
            };
            if nodes.iter().any(|&node| self.inside.contains(&Kind::Node.key(node)))
                || nodes.windows(2).any(crosses)
            {
                self.inside.insert(Kind::Way.key(way));
            }
        }
        for relation in relations {
            if relation
                .children()
                .any(|child| child.kind != Kind::Relation && self.inside.contains(&child))
            {
                self.inside.insert(relation.key());
            }
        }
        let is_kept =
            |way: &&Element| self.stored.contains(&way.key()) || self.inside.contains(&way.key());
        self.way_nodes.extend(of_kind(Kind::Way).filter(is_kept).flat_map(Element::nodes));
        Ok(())
    }

    /// The keys to keep, and those nodes among them that the database lacks.
    pub fn finish(self) -> Result<(FxHashSet<Key>, Vec<u64>)> {
        let mut kept = self.inside;
        let mut nodes = self.way_nodes;
        kept.extend(self.stored.into_iter().chain(nodes.iter().map(|&id| Kind::Node.key(id))));
        nodes.extend(kept.iter().filter(|key| key.kind == Kind::Node).map(|key| key.id));
        self.snapshot
            .locations(&sorted(nodes.iter().copied()), |node, _| _ = nodes.remove(&node))?;
        Ok((kept, sorted(nodes.into_iter())))
    }
}

fn sorted(ids: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut ids = Vec::from_iter(ids);
    ids.sort_unstable();
    ids.dedup();
    ids
}
