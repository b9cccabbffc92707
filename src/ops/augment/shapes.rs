//! The geometry of ways and relations at any position of the timeline.
//!
//! All of it is read up front, in id order. The text of a way is then kept together with the
//! positions for which it holds, so a route that many changesets touch is formatted once.

use std::ops::RangeInclusive;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::timeline::{Position, Timeline};
use crate::format::adiff::{Geometry, Line};
use crate::model::{Element, Key, Kind, Location, Vertex};
use crate::store::osmx::Snapshot;

const MAX_CACHE_BYTES: usize = 12 << 20;
const CACHE_ENTRY_BYTES: usize = 160;

pub struct Shapes<'a> {
    map: Map<'a>,
    cache: FxHashMap<(u64, usize), (RangeInclusive<Position>, Line)>,
    cache_bytes: usize,
    /// How many member nodes and ways neither the database nor the change file has.
    pub missing: (usize, usize),
}

struct Map<'a> {
    timeline: &'a Timeline,
    /// What the timeline does not cover, and so never changes.
    locations: FxHashMap<u64, Location>,
    way_nodes: FxHashMap<u64, Vec<u64>>,
}

impl<'a> Shapes<'a> {
    /// Reads what is needed to draw any version of `keys`.
    pub fn load(timeline: &'a Timeline, snapshot: &Snapshot, keys: &[Key]) -> Result<Shapes<'a>> {
        let children = |key: Key| timeline.versions_of(key).flat_map(Element::children);
        let (mut nodes, mut ways) = (Vec::new(), FxHashSet::default());
        for child in keys.iter().copied().flat_map(children) {
            match child.kind {
                Kind::Node => nodes.push(child.id),
                Kind::Way => _ = ways.insert(child.id),
                Kind::Relation => {}
            }
        }
        let mut ways = Vec::from_iter(ways);
        ways.sort_unstable();
        let other_ways = ways
            .iter()
            .map(|&way| Kind::Way.key(way))
            .filter(|way| keys.binary_search(way).is_err());
        nodes.extend(other_ways.flat_map(children).map(|node| node.id));
        ways.retain(|&way| !timeline.covers(Kind::Way.key(way)));
        let mut way_nodes = FxHashMap::default();
        snapshot.way_nodes(&ways, |way, list| {
            nodes.extend_from_slice(&list);
            way_nodes.insert(way, list);
        })?;

        nodes.sort_unstable();
        nodes.dedup();
        nodes.retain(|&node| !timeline.covers(Kind::Node.key(node)));
        let mut locations = FxHashMap::default();
        locations.reserve(nodes.len());
        snapshot.locations(&nodes, |node, location| _ = locations.insert(node, location))?;
        let missing = (nodes.len() - locations.len(), ways.len() - way_nodes.len());
        let map = Map { timeline, locations, way_nodes };
        Ok(Shapes { map, cache: FxHashMap::default(), cache_bytes: 0, missing })
    }
}

impl Map<'_> {
    /// Also narrows `valid` to the positions for which the answer holds.
    fn element(
        &self,
        key: Key,
        position: Position,
        valid: &mut RangeInclusive<Position>,
    ) -> Option<&Element> {
        let (element, holds) = self.timeline.at(key, position);
        *valid = *valid.start().max(holds.start())..=*valid.end().min(holds.end());
        element
    }

    fn location(
        &self,
        node: u64,
        position: Position,
        valid: &mut RangeInclusive<Position>,
    ) -> Option<Location> {
        let unchanging = self.locations.get(&node).copied();
        unchanging.or_else(|| self.element(Kind::Node.key(node), position, valid)?.location())
    }

    fn line(&self, way: u64, position: Position, depth: usize) -> (RangeInclusive<Position>, Line) {
        let mut valid = 0..=Position::MAX;
        let nodes = match self.way_nodes.get(&way) {
            Some(nodes) => nodes,
            None => self
                .element(Kind::Way.key(way), position, &mut valid)
                .map_or(&[][..], Element::nodes),
        };
        let vertex = |&node| Vertex {
            node: Some(node),
            location: self.location(node, position, &mut valid),
        };
        let line = Line::new(depth, nodes.iter().map(vertex));
        (valid, line)
    }
}

impl Geometry for Shapes<'_> {
    type State = Position;

    fn point(&mut self, position: Position, _: usize, node: u64) -> Option<Location> {
        self.map.location(node, position, &mut (0..=0))
    }

    fn line(&mut self, position: Position, _: usize, way: u64, depth: usize) -> &Line {
        if self.cache_bytes > MAX_CACHE_BYTES {
            self.cache.clear();
            self.cache_bytes = 0;
        }
        let entry = self.cache.entry((way, depth)).or_insert_with(|| {
            self.cache_bytes += CACHE_ENTRY_BYTES;
            (RangeInclusive::new(1, 0), Line::default())
        });
        if !entry.0.contains(&position) {
            self.cache_bytes -= entry.1.memory_bytes();
            *entry = self.map.line(way, position, depth);
            self.cache_bytes += entry.1.memory_bytes();
        }
        &entry.1
    }
}
