//! A relation's former members, as the ways that hold their ground now.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Body, Element, Key, Kind, Member, Placed, Time, Vertex};
use crate::base::sys::order::set_of;
use crate::changes::Edits;
use crate::changes::direction::opposite;
use crate::changes::revert::map::Map;
use crate::changes::revert::pieces::{self, Piece};

pub struct Members<'a> {
    pub relation: &'a Action,
    pub edits: &'a Edits<'a>,
    pub since: Time,
    pub map: &'a Map<'a>,
}

/// A member way as one side of its relation shows it.
fn way_of(member: &Member, line: &[Vertex]) -> Option<Placed> {
    let nodes = line.iter().map(|vertex| vertex.node).collect::<Option<Box<[u64]>>>()?;
    let way = Element::tombstone(member.key(), 0, Default::default());
    let element = Element { visible: true, body: Body::Way(nodes), ..way };
    (member.key().kind == Kind::Way && line.len() > 1)
        .then(|| Placed { element, lines: vec![line.to_vec().into()] })
}

/// One side of the relation.
struct Listed<'a> {
    relation: &'a Placed,
    /// For each member.
    ways: Vec<Option<Placed>>,
    /// The indexes of the members that have each node.
    on_nodes: FxHashMap<u64, Vec<usize>>,
    /// The ends of its via members.
    gates: FxHashSet<u64>,
}

impl Listed<'_> {
    fn of(relation: &Placed) -> Listed<'_> {
        let mut ways = Vec::new();
        let mut on_nodes = FxHashMap::<_, Vec<_>>::default();
        let mut gates = FxHashSet::default();
        for (index, (member, line)) in
            relation.element.members().iter().zip(&relation.lines).enumerate()
        {
            ways.push(way_of(member, line));
            for node in line.iter().filter_map(|vertex| vertex.node) {
                on_nodes.entry(node).or_default().push(index);
            }
            if matches!(member.role(), "via" | "intersection") {
                gates
                    .extend(line.first().into_iter().chain(line.last()).filter_map(|end| end.node));
            }
        }
        Listed { relation, ways, on_nodes, gates }
    }

    /// The member at `index`, and the others that meet `way`.
    fn ground(&self, index: usize, way: &Element) -> Vec<&Placed> {
        let met = way.nodes().iter().filter_map(|node| self.on_nodes.get(node)).flatten();
        let all = set_of(met.copied().chain([index]));
        all.into_iter().filter_map(|index| self.ways[index].as_ref()).collect()
    }
}

impl Members<'_> {
    /// The old list and the new, or why they cannot be told. Of what the changeset put in, only the
    /// pieces count that the relation has `now`.
    pub fn today(&self, now: Option<&Element>) -> Result<Result<[Body; 2], String>> {
        let present = FxHashSet::from_iter(now.into_iter().flat_map(Element::children));
        let mut lists = [Vec::new(), Vec::new()];
        for (side, list) in Side::BOTH.into_iter().zip(&mut lists) {
            let Some(relation) = self.relation.side(side) else { continue };
            let others =
                self.relation.side(side.other()).map_or(&[][..], |it| it.element.members());
            let kept = FxHashSet::from_iter(others.iter().map(|it| (it.key(), it.role())));
            let shown = Listed::of(relation);
            let mut last = None;
            for (index, member) in relation.element.members().iter().enumerate() {
                let is_changed = !kept.contains(&(member.key(), member.role()));
                let mut found = match self.pieces(&shown, index, is_changed)? {
                    Ok(Some(pieces)) => in_order(pieces, &shown, index),
                    Err(why) if side == Old => return Ok(Err(why)),
                    _ => vec![member.clone()],
                };
                if side == New && found.iter().any(|it| present.contains(&it.key())) {
                    found.retain(|piece| present.contains(&piece.key()));
                }
                // Two members that have been joined since are one.
                let is_other = last.replace(member.key()) != Some(member.key());
                let is_repeat = is_other && list.last().is_some_and(|it| Some(it) == found.first());
                list.extend(found.into_iter().skip(is_repeat.into()));
            }
        }
        Ok(Ok(lists.map(|list| Body::Relation(list.into()))))
    }

    /// None if the member stands for itself. What the changeset did to a way is undone with that.
    fn pieces(
        &self,
        side: &Listed,
        index: usize,
        is_changed: bool,
    ) -> Result<Result<Option<Vec<Piece>>, String>> {
        let Some(way) = side.ways.get(index).and_then(Option::as_ref).filter(|_| is_changed) else {
            return Ok(Ok(None));
        };
        let key = way.element.key();
        let now = self.map.get(key)?;
        if self.edits.get(key).is_some_and(|way| way.nodes(Old) != way.nodes(New))
            || now.as_ref().is_some_and(|now| now.body == way.element.body)
        {
            return Ok(Ok(None));
        }
        let pieces = pieces::of(&self.with_tags(way, now)?, self.since, self.map)?;
        for piece in &pieces {
            let ground = side.ground(index, &piece.way.element);
            let how = if !piece.is_descendant {
                "may be no piece of it"
            } else if pieces::has_other_ground(&piece.way, &ground, self.map)? {
                "runs over other ground too"
            } else {
                continue;
            };
            return Ok(Err(match piece.key() == key {
                true => format!("its member {key} now {how}"),
                false => format!("a part of its member {key} is on {}, which {how}", piece.key()),
            }));
        }
        Ok(Ok(Some(pieces).filter(|pieces| !pieces.is_empty())))
    }

    /// The adiff has no tags for a member, and they tell its pieces from a field's edge along it.
    fn with_tags(&self, way: &Placed, now: Option<Element>) -> Result<Placed> {
        let shown = self.edits.get(way.element.key()).map(|way| way.new.element.tags.clone());
        let tags = now.map(|now| now.tags).or(shown).unwrap_or_default();
        Ok(Placed { element: Element { tags, ..way.element.clone() }, lines: way.lines.clone() })
    }
}

/// The members that stand for the one at `index`.
fn in_order(mut pieces: Vec<Piece>, side: &Listed, index: usize) -> Vec<Member> {
    let Listed { relation, gates, .. } = side;
    let members = relation.element.members();
    let line = &relation.lines[index];
    let role = members[index].role();
    let meets_via = |piece: &Piece| piece.way.element.nodes().iter().any(|it| gates.contains(it));
    if matches!(role, "from" | "to") && pieces.iter().any(meets_via) {
        pieces.retain(meets_via);
    }
    // A relation may run through a way from its last node to its first.
    let touches = |other: Option<usize>, end: Option<&Vertex>| {
        let other = other.and_then(|other| relation.lines.get(other)).into_iter().flatten();
        i32::from({ other }.any(|vertex| Some(vertex.node) == end.map(|end| end.node)))
    };
    let before = index.checked_sub(1);
    let after = Some(index + 1);
    let lead = touches(before, line.first()) + touches(after, line.last())
        - touches(before, line.last())
        - touches(after, line.first());
    if lead < 0 || lead == 0 && role == "backward" {
        pieces.reverse();
    }
    let member = |piece: &Piece| -> (Key, &str) {
        (piece.key(), opposite(role).filter(|_| piece.is_turned).unwrap_or(role))
    };
    pieces.iter().map(member).map(|(key, role)| Member::new(key, role)).collect()
}
