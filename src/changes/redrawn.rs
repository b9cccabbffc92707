//! Which line runs where another ran, whatever their nodes: one as one, one as several, or several
//! as one. Each line is sampled at a fixed number of spots, so time grows with the changeset.
//!
//! A successor runs along the line within 15 m, or a hundredth of their mean stretch if that is more,
//! and within a third of the shorter one's length. It has the same name, or no name and the same main
//! tag. Other lines of its main key count only if most of both coincides.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::direction::{has_direction, one_way};
use super::edits::{Edits, ends, stretch_of, stretches, vertices};
use super::ground::{
    Passing, REAL_METRES, REDRAWN_METRES, Segment, Segments, Spot, agreement, redrawn_metres, spots,
};
use super::lineage::{Ground, Lineage, Links, pair};
use super::tags::{have_same_name, main_tag};
use crate::base::geometry::{flat_metres, is_area_way, is_closed};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Element, Key, Kind, Placed};

/// Two drawings of one line point the same way to within 37 degrees, or the opposite way.
const LEAST_AGREEMENT: f64 = 0.8;
const LEAST_REACH_METRES: f64 = 3.0;

/// Another line must be nearer by this much than what a way itself has on its other side.
const OWN_LEAD_METRES: f64 = 1.0;

/// A side of a way.
struct Line<'a> {
    way: &'a Action,
    element: &'a Element,
    kind: Option<(&'a str, &'a str)>,
    /// The way's other side is no line of that kind.
    is_whole: bool,
    /// Nodes tie it to another way.
    is_linked: bool,
    /// Without those that its other side has too, or that went to another way as they were.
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
    /// They are the two sides of one way.
    Own,
    /// Enough for one to be a piece of the other.
    Strong,
    /// Enough if most of both coincides.
    Weak,
}

/// By the way that lost the ground, and the one that gained it.
pub fn find(edits: &Edits, lineage: &Lineage) -> BTreeMap<(Key, Key), Ground> {
    let mut found = BTreeMap::new();
    let Some(gone) = Lines::of(edits, lineage, Old) else { return found };
    let Some(come) = Lines::of(edits, lineage, New) else { return found };
    let sides = [gone, come];
    let shared = shared_ground(&sides);
    let mut covered = FxHashMap::<(Key, Side), f64>::default();
    for (&(from, to), link) in &lineage.links {
        *covered.entry((from, Old)).or_default() += link.whole.metres;
        *covered.entry((to, New)).or_default() += link.whole.metres;
    }
    for (both, measured) in &shared {
        for side in Side::BOTH {
            let way = sides[side].all[both[side]].way;
            *covered.entry((way.key(), side)).or_default() += measured[side].metres;
        }
    }
    for (both, measured) in shared {
        let lines = Side::BOTH.map(|side| &sides[side].all[both[side]]);
        let lengths = Side::BOTH.map(|side| edits.length(lines[side].way, side));
        let [old_is_covered, new_is_covered] = Side::BOTH.map(|side| {
            lines[side].is_whole && covered[&(lines[side].way.key(), side)] > lengths[side] / 2.0
        });
        // The new line is what a reviewer sees, unless the old one's spots lie much closer.
        let ground =
            measured[if lines[New].spacing() <= 2.0 * lines[Old].spacing() { New } else { Old }];
        let turn = if ground.is_turned() { -1.0 } else { 1.0 };
        let is_opposed = turn * lines[Old].direction * lines[New].direction < 0.0;
        let has_ring = lines.iter().any(|line| is_closed(line.element));
        let is_enough = match likeness(lines[Old], lines[New], &lineage.links) {
            Some(Likeness::Strong) if !is_opposed && !has_ring => old_is_covered || new_is_covered,
            _ => old_is_covered && new_is_covered,
        };
        let is_long = ground.metres > (lengths[Old].min(lengths[New]) / 2.0).min(2.0 * REAL_METRES);
        let key = pair(lines[Old].way, Old, lines[New].way);
        if is_enough && is_long || lineage.links.contains_key(&key) {
            found.insert(key, ground);
        }
    }
    found
}

/// By the old line and the new: what they share, as measured along each.
fn shared_ground(sides: &[Lines; 2]) -> BTreeMap<[usize; 2], [Ground; 2]> {
    let mut shared = BTreeMap::<[usize; 2], [Ground; 2]>::new();
    for side in Side::BOTH {
        let ours = &sides[side];
        let theirs = &sides[side.other()];
        for (index, line) in ours.all.iter().enumerate().filter(|(_, line)| line.is_sampled()) {
            let is_clear = |spot: &Spot| !theirs.segments.is_crowded(spot.at, line.reach);
            let spots = spots(&line.segments);
            // In a heap from end to end, nothing can be told apart.
            if !spots.iter().step_by(spots.len() / 4 + 1).any(is_clear) {
                continue;
            }
            for spot in spots {
                let Some((other, passing)) = theirs.nearest(line, spot) else { continue };
                let partner = &theirs.all[other];
                // A metre of ground has one successor, though a footway may run beside it.
                let back = Spot { at: passing.nearest, on: passing.segment, ..spot };
                // Beyond the other line's end, the way back leads elsewhere.
                let leads_here = |(own, back): (usize, Passing)| {
                    own == index && flat_metres(back.nearest, spot.at) <= 1.0 + back.metres
                };
                let is_mutual = || ours.nearest(partner, back).is_some_and(leads_here);
                if partner.way.key() != line.way.key() && is_mutual() {
                    let both = if side == Old { [index, other] } else { [other, index] };
                    let is_turned = agreement(spot.on, passing.segment) < 0.0;
                    shared.entry(both).or_default()[side].add(spot.metres, is_turned);
                }
            }
        }
    }
    shared
}

impl<'a> Line<'a> {
    fn of(
        way: &'a Action,
        side: Side,
        is_linked: bool,
        lineage: &Lineage,
        edits: &Edits,
    ) -> Option<Line<'a>> {
        let element = &way.side(side)?.element;
        let kind = main_tag(element);
        if is_area_way(element) || kind.is_none() && !is_linked {
            return None;
        }
        let lacks_kind =
            |other: &Placed| kind.is_some_and(|(key, _)| other.element.tags.get(key).is_none());
        let is_whole = way.side(side.other()).is_none_or(lacks_kind);
        if !is_whole && way.nodes(Old) == way.nodes(New) {
            return None;
        }
        let kept =
            FxHashSet::from_iter(stretches(if is_whole { &[] } else { way.nodes(side.other()) }));
        let is_known = |it| kept.contains(&it) || lineage.traced.contains(&(way.key(), it));
        let pairs = vertices(way.side(side)).windows(2);
        let free = pairs.filter(|pair| !stretch_of(pair).is_some_and(is_known));
        let segments = Vec::from_iter(free.filter_map(ends));
        if segments.is_empty() {
            return None;
        }
        let reach =
            (edits.length(way, side) / 3.0).clamp(LEAST_REACH_METRES, redrawn_metres(&segments));
        let direction = match one_way(element) {
            Some(false) => -1.0,
            _ => f64::from(has_direction(element)),
        };
        Some(Line { way, element, kind, is_whole, is_linked, segments, reach, direction })
    }

    /// Most ways that stay are only reshaped, and are looked at only from the others.
    fn is_sampled(&self) -> bool {
        self.is_whole || self.is_linked
    }

    /// In proportion to the distance between its spots.
    fn spacing(&self) -> f64 {
        let lengths = self.segments.iter().map(|&[a, b]| flat_metres(a, b));
        if self.is_sampled() { lengths.sum() } else { f64::INFINITY }
    }
}

impl<'a> Lines<'a> {
    /// None if there are none.
    fn of(edits: &Edits<'a>, lineage: &'a Lineage, side: Side) -> Option<Lines<'a>> {
        let ways = edits
            .actions
            .iter()
            .filter(|way| way.key().kind == Kind::Way && way.is_edit() && !way.has_hidden_side());
        let linked = FxHashSet::from_iter(lineage.links.keys().flat_map(|&(from, to)| [from, to]));
        let line =
            |way: &'a Action| Line::of(way, side, linked.contains(&way.key()), lineage, edits);
        let all = Vec::from_iter(ways.filter_map(line));
        let owners = all.iter().zip(0..).flat_map(|(line, index)| vec![index; line.segments.len()]);
        let owners = Vec::from_iter(owners);
        let segments = Segments::new(all.iter().flat_map(|line| &line.segments).copied().collect());
        (!all.is_empty()).then_some(Lines { all, segments, owners, known: &lineage.links })
    }

    /// The line that best stands for `line` of the other side at one of its spots.
    fn nearest(&self, line: &Line, spot: Spot) -> Option<(usize, Passing)> {
        let misfit = |passing: &Passing, other: &Line| {
            let agreement = agreement(spot.on, passing.segment);
            let is_along = agreement.abs() >= LEAST_AGREEMENT && passing.metres <= other.reach;
            let doubt = match is_along.then(|| likeness(line, other, self.known))?? {
                // It may end there, where a piece of it goes on.
                Likeness::Own if passing.segment.contains(&passing.nearest) => 0.0,
                Likeness::Own => -OWN_LEAD_METRES,
                // Such as the other carriageway.
                _ if agreement * line.direction * other.direction < 0.0 => 2.0 * REDRAWN_METRES,
                Likeness::Strong => 0.0,
                Likeness::Weak => REDRAWN_METRES / 3.0,
            };
            Some(passing.metres + doubt)
        };
        let mut best = None;
        let mut least = f64::INFINITY;
        for passing in self.segments.within(spot.at, line.reach) {
            let owner = self.owners[passing.index];
            let other = &self.all[owner];
            let may_be_better = passing.metres < least || other.way.key() == line.way.key();
            let misfit = may_be_better.then(|| misfit(&passing, other)).flatten();
            if let Some(misfit) = misfit.filter(|misfit| *misfit < least) {
                least = misfit;
                best = Some((owner, passing));
            }
        }
        best
    }
}

fn likeness(a: &Line, b: &Line, known: &Links) -> Option<Likeness> {
    if a.way.key() == b.way.key() {
        return (!a.is_whole && !b.is_whole).then_some(Likeness::Own);
    }
    if Side::BOTH.iter().any(|&side| known.contains_key(&pair(a.way, side, b.way))) {
        return Some(Likeness::Strong);
    }
    let ((key, value), (other_key, other_value)) = a.kind.zip(b.kind)?;
    let is_same_value = value == other_value;
    let named = [a, b].iter().filter(|line| line.element.tags.get("name").is_some()).count();
    match named {
        _ if key != other_key => None,
        2 if have_same_name(a.element, b.element) => Some(Likeness::Strong),
        0 if is_same_value => Some(Likeness::Strong),
        // A road that is drawn again often gets a better value.
        0 | 1 if key == "highway" => Some(Likeness::Weak),
        _ => is_same_value.then_some(Likeness::Weak),
    }
}
