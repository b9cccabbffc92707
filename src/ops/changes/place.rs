//! Where something really changed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::{Stretch, ends, vertices};
use super::lineage::stretch_of;
use crate::geometry::{Extent, Region};
use crate::model::{Action, Author, Element, Key, Kind, Location, Placed, Vertex};

#[derive(Default)]
pub struct Place<'a> {
    /// Sides of which all counts, as when they are new or retagged.
    whole: Vec<&'a Placed>,
    /// By side, the lines that the other side lacks. A line may be one point.
    pub lines: [Vec<Vec<Location>>; 2],
    /// The points of those lines that changed, without the neighbours of a node that only moved.
    spots: Vec<Location>,
    /// Some of what changed has no position in the adiff.
    pub is_partial: bool,
}

impl<'a> Place<'a> {
    /// Of an action that is in no change.
    pub fn of_parent(action: &'a Action) -> Place<'a> {
        let mut place = Place::default();
        match action.sides() {
            (Some(old), Some(new)) if action.key().kind == Kind::Relation => {
                let before = FxHashMap::from_iter(members(old));
                for (key, line) in members(new) {
                    match before.get(&key) {
                        Some(&former) if former != line => {
                            place.add_differences([&[former], &[line]], &FxHashSet::default())
                        }
                        _ => {}
                    }
                }
            }
            (old, new) => {
                place.add_differences([&[vertices(old)], &[vertices(new)]], &FxHashSet::default())
            }
        }
        place
    }

    /// All of `action` if nothing of its shape changed.
    pub fn or_whole(mut self, action: &'a Action) -> Place<'a> {
        if self.is_blank() {
            self.add_whole(action);
        }
        self
    }

    pub(super) fn add_whole(&mut self, action: &'a Action) {
        for side in action.visible_sides() {
            let is_lacking = |line: &Vec<Vertex>| {
                line.is_empty() || line.iter().any(|vertex| vertex.location.is_none())
            };
            self.is_partial |= side.lines.iter().any(is_lacking);
            self.whole.push(side);
        }
    }

    pub(super) fn add_line(&mut self, side: usize, line: &[Vertex]) {
        let known = line.split(|vertex| vertex.location.is_none()).filter(|run| !run.is_empty());
        self.lines[side]
            .extend(known.map(|run| run.iter().filter_map(|vertex| vertex.location).collect()));
        self.spots.extend(line.iter().filter_map(|vertex| vertex.location));
        self.is_partial |= line.is_empty() || line.iter().any(|vertex| vertex.location.is_none());
    }

    /// Adds the stretches that lie on one side's lines alone, and are not `recut`.
    pub(super) fn add_differences(&mut self, sides: [&[&[Vertex]]; 2], recut: &FxHashSet<Stretch>) {
        for side in [0, 1] {
            let pairs = || sides[1 - side].iter().flat_map(|line| line.windows(2));
            let kept = FxHashSet::from_iter(
                pairs().flat_map(|pair| [[pair[0], pair[1]], [pair[1], pair[0]]]),
            );
            let linked = FxHashSet::from_iter(pairs().filter_map(stretch_of));
            let corners = FxHashSet::from_iter(sides[1 - side].iter().copied().flatten());
            for line in sides[side] {
                if line.len() == 1 && !corners.contains(&line[0]) {
                    self.add_line(side, line);
                }
                let mut goes_on = false;
                for pair in line.windows(2) {
                    let stretch = stretch_of(pair);
                    let is_kept = kept.contains(pair)
                        || stretch.is_some_and(|stretch| recut.contains(&stretch));
                    let only_moved = stretch.is_none_or(|stretch| linked.contains(&stretch));
                    let changed =
                        pair.iter().filter(|end| !(is_kept || only_moved && corners.contains(end)));
                    self.spots.extend(changed.filter_map(|end| end.location));
                    let drawn = ends(pair).filter(|_| !is_kept);
                    self.is_partial |= !is_kept && drawn.is_none();
                    match (drawn, self.lines[side].last_mut()) {
                        (Some([_, end]), Some(last)) if goes_on => last.push(end),
                        (Some(ends), _) => self.lines[side].push(ends.into()),
                        _ => {}
                    }
                    goes_on = drawn.is_some();
                }
            }
        }
    }

    pub(super) fn add(&mut self, other: Place<'a>) {
        self.whole.extend(other.whole);
        self.spots.extend(other.spots);
        self.lines.iter_mut().zip(other.lines).for_each(|(ours, theirs)| ours.extend(theirs));
        self.is_partial |= other.is_partial;
    }

    pub(super) fn is_blank(&self) -> bool {
        self.whole.is_empty() && self.spots.is_empty() && !self.is_partial
    }

    pub fn locations(&self) -> impl Iterator<Item = Location> {
        self.whole.iter().flat_map(|side| side.locations()).chain(self.spots.iter().copied())
    }

    /// None where no place is known.
    pub fn bbox(&self) -> Option<[f64; 4]> {
        Extent::from_iter(self.locations()).degrees()
    }

    pub fn meets(&self, region: &Region) -> bool {
        let is_met_by = |line: &Vec<Location>| {
            let element = Element::tombstone(Kind::Way.key(0), 0, Author::default());
            let line = line.iter().map(|&at| Vertex { node: None, location: Some(at) }).collect();
            region.meets(&Placed { element, lines: vec![line] })
        };
        self.whole.iter().any(|side| region.meets(side))
            || self.spots.iter().any(|spot| region.contains(spot.degrees().into()))
            || self.lines.iter().flatten().any(is_met_by)
    }
}

/// A relation's members with their lines.
pub(super) fn members(side: &Placed) -> impl Iterator<Item = (Key, &[Vertex])> {
    side.element.members().iter().zip(&side.lines).map(|(member, line)| (member.key(), &line[..]))
}
