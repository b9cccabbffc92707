//! Ways that were attached to what the upload takes away or moves.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::{Harm, Outcome};
use crate::base::geometry::{is_area_way, is_closed};
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Element, Kind};
use crate::changes::ground::REAL_METRES;
use crate::changes::revert::pieces;
use crate::changes::revert::stored::Age;
use crate::changes::tags::main_tag;
use crate::changes::words::moved_metres;

/// More ways that hang together are no island.
const MAX_ISLAND_WAYS: usize = 50;

/// Each way that leaves a node, and leaves on it only ways that came there later.
pub fn cut(outcome: &Outcome) -> Result<Vec<Harm>> {
    let mut left = Vec::new();
    for way in outcome.changes.edits.actions.iter().filter(|way| way.nodes(Old) != way.nodes(New)) {
        let kept = FxHashSet::from_iter(way.nodes(New));
        left.extend(way.nodes(Old).iter().filter(|it| !kept.contains(it)).map(|&node| (way, node)));
    }
    outcome.map.stored.load_users(left.iter().map(|(_, node)| Kind::Node.key(*node)))?;
    let mut harms = Vec::new();
    for (way, node) in left {
        if let Some(other) = outcome.stranded(way, node)? {
            let key = way.key();
            let other = other.key();
            harms.push(Harm { key, why: format!("{other} would be cut off at node {node}") });
        }
    }
    Ok(harms)
}

/// Each node that would go far, and pull along a way that was drawn to where it is now.
pub fn pulled(outcome: &Outcome) -> Result<Vec<Harm>> {
    let Outcome { changes, map, knowledge } = outcome;
    let mut later = Vec::new();
    let actions = changes.edits.actions.iter();
    for node in actions.filter(|node| moved_metres(node) > Some(REAL_METRES)).map(Action::key) {
        let ways = changes.edits.ways_on(node.id, New).iter().map(|way| way.key());
        for way in ways.filter(|way| !knowledge.shows(*way)) {
            if map.stored.age(way, knowledge.since(node))? == Age::Newer {
                later.push((node, way));
            }
        }
    }
    // The pieces of the ways that had the node go back with it.
    let nodes = FxHashSet::from_iter(later.iter().map(|(node, _)| node.id));
    let mut known = FxHashSet::default();
    for way in knowledge.shown().filter(|way| way.nodes(New).iter().any(|it| nodes.contains(it))) {
        let pieces = pieces::of(&way.new, knowledge.since(way.key()), map)?;
        known.extend(pieces.iter().map(pieces::Piece::key));
    }
    later.retain(|(_, way)| !known.contains(way));
    let harm =
        |(key, way)| Harm { key, why: format!("{way}, which came later, would be pulled along") };
    Ok(later.into_iter().map(harm).collect())
}

/// None for an area.
fn kind_of_line(way: &Element) -> Option<Option<&str>> {
    (!is_area_way(way)).then(|| match way.is_road() {
        true => Some("highway"),
        false => main_tag(way).map(|(key, _)| key),
    })
}

impl Outcome<'_> {
    fn ways_on(&self, node: u64) -> Result<Vec<Element>> {
        let users = self.map.users(Kind::Node.key(node))?.into_iter();
        let ways = users.filter(|user| user.kind == Kind::Way);
        ways.filter_map(|way| self.map.get(way).transpose()).collect()
    }

    fn stranded(&self, way: &Action, node: u64) -> Result<Option<Element>> {
        let key = Kind::Node.key(node);
        let is_deleted = way.side(New).is_none();
        let mut others = self.ways_on(node)?;
        let kind = way.side(Old).and_then(|old| kind_of_line(&old.element));
        let is_new_node = self.knowledge.shows(key) && self.knowledge.before(key).is_none();
        // Whatever was attached to a new node of a way that stays was drawn to meet that way.
        if is_deleted || !is_new_node {
            others.retain(|other| kind.is_some() && kind_of_line(other) == kind);
        }
        for other in &others {
            if !is_new_node && !self.came_later(other, node, way)? {
                return Ok(None);
            }
        }
        let Some(other) = others.pop() else { return Ok(None) };
        // A new way may go wherever that leaves neither a dead end nor an island.
        let is_harm = !is_deleted
            || kind != Some(None)
                && self.leads_on(way, node)?
                && (others.is_empty() && self.was_drawn_to(&other, node, way)?
                    || self.is_island(&other)?);
        Ok(is_harm.then_some(other))
    }

    /// Whether a way that is to be deleted meets another, apart from at this `node`.
    fn leads_on(&self, way: &Action, node: u64) -> Result<bool> {
        for &other in way.nodes(Old).iter().filter(|other| **other != node) {
            let users = self.map.stored.users(Kind::Node.key(other))?;
            if users.iter().any(|user| user.kind == Kind::Way && *user != way.key()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether no way of its kind would lead from it to one from before the changesets.
    fn is_island(&self, start: &Element) -> Result<bool> {
        let mut seen = FxHashSet::from_iter([start.key()]);
        let mut waiting = vec![start.clone()];
        while let Some(way) = waiting.pop() {
            let is_old = match self.knowledge.shows(way.key()) {
                true => self.knowledge.before(way.key()).is_some(),
                false => self.map.stored.age(way.key(), self.knowledge.start)? != Age::Newer,
            };
            if is_old || seen.len() > MAX_ISLAND_WAYS {
                return Ok(false);
            }
            self.map.stored.load_users(way.children())?;
            for &node in way.nodes() {
                let alike = self.ways_on(node)?.into_iter();
                let alike = alike.filter(|other| kind_of_line(other) == kind_of_line(start));
                waiting.extend(alike.filter(|other| seen.insert(other.key())));
            }
        }
        Ok(true)
    }

    /// Whether `other` may have come to an old `node` only after the `way` that leaves it.
    fn came_later(&self, other: &Element, node: u64, way: &Action) -> Result<bool> {
        let knowledge = self.knowledge;
        let since = self.knowledge.since(way.key());
        if knowledge.shows(other.key()) {
            let before = knowledge.before(other.key());
            return Ok(before.is_none_or(|before| !before.element.nodes().contains(&node)));
        }
        Ok(self.map.stored.age(other.key(), since)? != Age::Older)
    }

    /// Whether `other` is later work that ends at `node`, and no old road that was split since.
    fn was_drawn_to(&self, other: &Element, node: u64, way: &Action) -> Result<bool> {
        let last_stretch = match *other.nodes() {
            _ if is_closed(other) || self.knowledge.shows(other.key()) => return Ok(false),
            [end, next, ..] | [.., next, end] if end == node => [end, next],
            _ => return Ok(false),
        };
        for node in last_stretch.map(|node| Kind::Node.key(node)) {
            if self.map.stored.age(node, self.knowledge.since(way.key()))? == Age::Newer {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
