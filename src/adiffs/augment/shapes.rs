//! The geometry of ways and relations at any position of the timeline.
//!
//! All of it is read up front, in id order. A way's locations are then looked up once for as long
//! as they hold, and its text is kept while there is room, so a route that many changesets touch is
//! formatted once.

use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use anyhow::Result;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::timeline::{Position, Timeline};
use crate::base::format::adiff::{Extent, Locator, push_line};
use crate::base::model::{Element, Key, Kind, Location, Placed, Vertex};
use crate::database::osmx::Snapshot;

const MAX_TEXT_BYTES: usize = 12 << 20;
/// Twice the members that a relation may have.
const MAX_LINES: usize = 64_000;

pub struct Shapes<'a> {
    map: &'a Map<'a>,
    lines: FxHashMap<u64, Line>,
    texts: Texts,
}

/// Where a way's nodes are during the positions `valid`.
struct Line {
    valid: RangeInclusive<Position>,
    locations: Vec<Option<Location>>,
    extent: Extent,
}

/// A way, the position from which this text of it holds, and its depth in the document.
type TextKey = (u64, Position, usize);

/// Makes room by dropping texts at random. Any order would drop each member of a large relation
/// just before it is needed again.
#[derive(Default)]
struct Texts {
    by_key: FxHashMap<TextKey, Box<[u8]>>,
    keys: Vec<TextKey>,
    bytes: usize,
}

impl Texts {
    fn insert(&mut self, key: TextKey, text: &[u8]) {
        while self.bytes + text.len() > MAX_TEXT_BYTES && !self.keys.is_empty() {
            let random = FxBuildHasher.hash_one((key, self.bytes)) as usize;
            let dropped = self.by_key.remove(&self.keys.swap_remove(random % self.keys.len()));
            self.bytes -= dropped.map_or(0, |text| text.len());
        }
        self.bytes += text.len();
        self.keys.push(key);
        self.by_key.insert(key, text.into());
    }
}

pub struct Map<'a> {
    timeline: &'a Timeline,
    /// What the timeline does not cover, and so never changes.
    locations: FxHashMap<u64, Location>,
    way_nodes: FxHashMap<u64, Vec<u64>>,
    /// How many member nodes and ways neither the database nor the change file has.
    pub missing: (usize, usize),
}

impl<'a> Shapes<'a> {
    pub fn new(map: &'a Map) -> Shapes<'a> {
        Shapes { map, lines: FxHashMap::default(), texts: Texts::default() }
    }
}

impl<'a> Map<'a> {
    /// Reads what is needed to draw any version of `keys`.
    pub fn load(timeline: &'a Timeline, snapshot: &Snapshot, keys: &[Key]) -> Result<Map<'a>> {
        let children = |key: Key| timeline.versions_of(key).flat_map(Element::children);
        let mut nodes = Vec::new();
        let mut ways = FxHashSet::default();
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
        Ok(Map { timeline, locations, way_nodes, missing })
    }

    pub fn place(&self, element: &Element, position: Position) -> Placed {
        Placed::locate(
            element.clone(),
            |node| self.location(node, position, &mut (0..=0)),
            |way| self.nodes(way, position, &mut (0..=0)).to_vec(),
        )
    }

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

    fn nodes(&self, way: u64, position: Position, valid: &mut RangeInclusive<Position>) -> &[u64] {
        match self.way_nodes.get(&way) {
            Some(nodes) => nodes,
            None => self.element(Kind::Way.key(way), position, valid).map_or(&[], Element::nodes),
        }
    }

    fn look_up(&self, way: u64, position: Position) -> Line {
        let mut valid = 0..=Position::MAX;
        let nodes = self.nodes(way, position, &mut valid);
        let locations: Vec<_> =
            nodes.iter().map(|&node| self.location(node, position, &mut valid)).collect();
        Line { valid, extent: Extent::of(locations.iter().copied()), locations }
    }

    /// From `known`, if that holds for `position`.
    fn line<'k>(
        &self,
        known: &'k mut FxHashMap<u64, Line>,
        way: u64,
        position: Position,
    ) -> &'k Line {
        if known.len() > MAX_LINES {
            known.clear();
        }
        let line = known.entry(way).or_insert_with(|| self.look_up(way, position));
        if !line.valid.contains(&position) {
            *line = self.look_up(way, position);
        }
        line
    }
}

impl Locator for Shapes<'_> {
    type State = Position;

    fn point(&mut self, position: Position, _: usize, node: u64) -> Option<Location> {
        self.map.location(node, position, &mut (0..=0))
    }

    fn extent(&mut self, position: Position, _: usize, way: u64) -> Extent {
        self.map.line(&mut self.lines, way, position).extent
    }

    fn line(&mut self, position: Position, _: usize, way: u64, depth: usize, out: &mut Vec<u8>) {
        let line = self.map.line(&mut self.lines, way, position);
        let key = (way, *line.valid.start(), depth);
        if let Some(text) = self.texts.by_key.get(&key) {
            return out.extend_from_slice(text);
        }
        let nodes = self.map.nodes(way, position, &mut (0..=0)).iter().zip(&line.locations);
        let start = out.len();
        push_line(
            out,
            depth,
            nodes.map(|(&node, &location)| Vertex { node: Some(node), location }),
        );
        self.texts.insert(key, &out[start..]);
    }
}
