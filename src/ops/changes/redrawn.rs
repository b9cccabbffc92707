//! Lines that were drawn again through other nodes: one as one, one as several, or several as one.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::edits::{Edits, ends, stretch_of, vertices};
use super::ground::{
    Passing, REAL_METRES, REDRAWN_METRES, Segment, Segments, Spot, agreement, own_ground, spots,
    way_length,
};
use super::lineage::{Lineage, Link, Links, pair};
use super::tags::{has_direction, have_same_name, main_tag, one_way};
use crate::geometry::{is_area_way, is_closed};
use crate::model::{Action, Element, Key, Kind};

/// Two drawings of one line point the same way to within 45 degrees, or the opposite way.
const LEAST_AGREEMENT: f64 = 0.7;
const LEAST_REACH_METRES: f64 = 3.0;

/// A side of a way, with the ground that it alone has as a line of its kind.
struct Line<'a> {
    way: &'a Action,
    element: &'a Element,
    kind: (&'a str, &'a str),
    /// The way's other side is no such line.
    is_whole: bool,
    segments: Vec<Segment>,
    /// How far away another drawing of it may lie. A short line would else match whatever is near.
    reach: f64,
    /// One if it is to be followed in the order of its nodes, minus one if against, and else zero.
    direction: f64,
}

/// All that went, or all that came.
struct Lines<'a> {
    all: Vec<Line<'a>>,
    segments: Segments,
    /// For each of the segments, its line.
    owners: Vec<usize>,
    /// What nodes tell already.
    known: &'a Links,
}

/// What speaks for two lines being one thing, apart from where they run.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    /// Enough for one to be a piece of the other.
    Strong,
    /// Enough if most of both coincides.
    Weak,
}

pub fn find(edits: &Edits, lineage: &Lineage) -> Links {
    let Some(gone) = Lines::of(edits, lineage, 0) else { return Links::new() };
    let Some(come) = Lines::of(edits, lineage, 1) else { return Links::new() };
    let sides = [gone, come];
    // By the old line and the new: what they share, as measured along each.
    let mut shared = BTreeMap::<[usize; 2], [Link; 2]>::new();
    let mut covered = FxHashMap::<(Key, usize), f64>::default();
    for (&(from, to), link) in &lineage.links {
        *covered.entry((from, 0)).or_default() += link.metres;
        *covered.entry((to, 1)).or_default() += link.metres;
    }
    for side in [0, 1] {
        let [ours, theirs] = [&sides[side], &sides[1 - side]];
        for (index, line) in ours.all.iter().enumerate() {
            for spot in spots(&line.segments) {
                let Some((other, passing)) = theirs.nearest(line, spot) else { continue };
                // A metre of ground has one successor, though a footway may run beside it.
                let back = Spot { at: passing.nearest, on: passing.segment, ..spot };
                if ours.nearest(&theirs.all[other], back).is_some_and(|(own, _)| own == index) {
                    let both = if side == 0 { [index, other] } else { [other, index] };
                    let is_turned = agreement(spot.on, passing.segment) < 0.0;
                    shared.entry(both).or_default()[side].add(spot.metres, is_turned);
                    *covered.entry((line.way.key(), side)).or_default() += spot.metres;
                }
            }
        }
    }
    let mut links = Links::new();
    for (both, measured) in shared {
        let lines = [0, 1].map(|side| &sides[side].all[both[side]]);
        let lengths = [0, 1].map(|side| way_length(lines[side].way, side));
        let [old_is_covered, new_is_covered] = [0, 1].map(|side| {
            let metres = covered.get(&(lines[side].way.key(), side));
            lines[side].is_whole && metres.is_some_and(|metres| *metres > lengths[side] / 2.0)
        });
        let shorter = usize::from(lengths[1] < lengths[0]);
        let link = measured[shorter];
        let turn = if link.is_turned() { -1.0 } else { 1.0 };
        let is_opposed = turn * lines[0].direction * lines[1].direction < 0.0;
        let has_ring = lines.iter().any(|line| is_closed(line.element));
        let is_enough = match likeness(lines[0], lines[1], &lineage.links) {
            Some(Likeness::Strong) if !is_opposed && !has_ring => old_is_covered || new_is_covered,
            _ => old_is_covered && new_is_covered,
        };
        let is_long = link.metres > (lengths[shorter] / 2.0).min(2.0 * REAL_METRES);
        let key = pair(lines[0].way, 0, lines[1].way);
        if is_enough && is_long || lineage.links.contains_key(&key) {
            links.insert(key, link);
        }
    }
    links
}

impl<'a> Line<'a> {
    fn of(way: &'a Action, side: usize, lineage: &Lineage) -> Option<Line<'a>> {
        let element = &way.side(side)?.element;
        let kind = main_tag(element).filter(|_| !is_area_way(element))?;
        let is_whole =
            way.side(1 - side).is_none_or(|other| other.element.tags.get(kind.0).is_none());
        let pairs = match is_whole {
            true => vertices(way.side(side)).windows(2).collect(),
            false => own_ground(way, side),
        };
        let is_traced = |stretch| lineage.traced.contains(&(way.key(), stretch));
        let free = pairs.into_iter().filter(|pair| !stretch_of(pair).is_some_and(is_traced));
        let segments = Vec::from_iter(free.filter_map(ends));
        if segments.is_empty() {
            return None;
        }
        let reach = (way_length(way, side) / 3.0).clamp(LEAST_REACH_METRES, REDRAWN_METRES);
        let direction = match one_way(element) {
            Some(false) => -1.0,
            _ => f64::from(has_direction(element)),
        };
        Some(Line { way, element, kind, is_whole, segments, reach, direction })
    }
}

impl<'a> Lines<'a> {
    /// None if there are none.
    fn of(edits: &Edits<'a>, lineage: &'a Lineage, side: usize) -> Option<Lines<'a>> {
        let ways = edits
            .actions
            .iter()
            .filter(|way| way.key().kind == Kind::Way && way.is_edit() && !way.has_hidden_side());
        let all = Vec::from_iter(ways.filter_map(|way| Line::of(way, side, lineage)));
        let owners = all.iter().zip(0..).flat_map(|(line, index)| vec![index; line.segments.len()]);
        let owners = Vec::from_iter(owners);
        let segments = Segments::new(all.iter().flat_map(|line| &line.segments).copied().collect());
        (!all.is_empty()).then_some(Lines { all, segments, owners, known: &lineage.links })
    }

    /// The line that best stands for `line` of the other side at one of its spots.
    fn nearest(&self, line: &Line, spot: Spot) -> Option<(usize, Passing)> {
        let misfit = |passing: Passing| {
            let owner = self.owners[passing.index];
            let other = &self.all[owner];
            let agreement = agreement(spot.on, passing.segment);
            let is_along = agreement.abs() >= LEAST_AGREEMENT && passing.metres <= other.reach;
            let doubt = match likeness(line, other, self.known).filter(|_| is_along)? {
                // Such as the other carriageway.
                _ if agreement * line.direction * other.direction < 0.0 => 2.0 * REDRAWN_METRES,
                Likeness::Strong => 0.0,
                Likeness::Weak => REDRAWN_METRES / 3.0,
            };
            Some((passing.metres + doubt, owner, passing))
        };
        let fitting = self.segments.within(spot.at, line.reach).filter_map(misfit);
        let best = fitting.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
        Some((best.1, best.2))
    }
}

fn likeness(a: &Line, b: &Line, known: &Links) -> Option<Likeness> {
    if a.way.key() == b.way.key() || a.kind.0 != b.kind.0 {
        return None;
    }
    let is_same_value = a.kind.1 == b.kind.1;
    let named = [a, b].iter().filter(|line| line.element.tags.get("name").is_some()).count();
    match named {
        _ if [0, 1].iter().any(|&side| known.contains_key(&pair(a.way, side, b.way))) => {
            Some(Likeness::Strong)
        }
        2 if have_same_name(a.element, b.element) => Some(Likeness::Strong),
        0 if is_same_value => Some(Likeness::Strong),
        // A road that is drawn again often gets a better value.
        0 | 1 if a.kind.0 == "highway" => Some(Likeness::Weak),
        _ => is_same_value.then_some(Likeness::Weak),
    }
}
