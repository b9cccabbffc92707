//! Where something really changed.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::{Stretch, ends, stretch_of, vertices};
use super::ground::Segments;
use crate::base::geometry::{Extent, Region, between};
use crate::base::model::{
    Action, Author, Element, Key, Kind, Line, Location, Placed, Side, Vertex,
};

/// A node this near to a line was put on it, and does not reshape it.
const ON_LINE_METRES: f64 = 0.3;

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
                            place.add_differences([&[former], &[line]]);
                        }
                        _ => {}
                    }
                }
            }
            (old, new) => {
                place.add_differences([&[vertices(old)], &[vertices(new)]]);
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
            let is_lacking = |line: &Line| {
                line.is_empty() || line.iter().any(|vertex| vertex.location.is_none())
            };
            self.is_partial |= side.lines.iter().any(is_lacking);
            self.whole.push(side);
        }
    }

    pub(super) fn add_line(&mut self, side: Side, line: &[Vertex]) {
        let known = line.split(|vertex| vertex.location.is_none()).filter(|run| !run.is_empty());
        self.lines[side]
            .extend(known.map(|run| run.iter().filter_map(|vertex| vertex.location).collect()));
        self.spots.extend(line.iter().filter_map(|vertex| vertex.location));
        self.is_partial |= line.is_empty() || line.iter().any(|vertex| vertex.location.is_none());
    }

    /// Adds the stretches that lie on one side's lines alone. Where they run as before through
    /// other nodes, it adds only those. Returns whether any runs differently.
    pub(super) fn add_differences(&mut self, sides: [&[&[Vertex]]; 2]) -> bool {
        let drawings = sides.map(Drawing::new);
        let mut runs_differently = false;
        for side in Side::BOTH {
            let ours = &drawings[side];
            let theirs = &drawings[side.other()];
            let their_ground = LazyCell::new(|| {
                Segments::new(
                    theirs.pairs().filter(|pair| !ours.has(pair)).filter_map(ends).collect(),
                )
            });
            let runs_as_before = |pair: &[Vertex]| {
                let is_on_line = |at| their_ground.pass(at, ON_LINE_METRES);
                !pair.iter().any(|end| theirs.has_elsewhere(end))
                    && ends(pair).is_some_and(|[a, b]| {
                        [between([a, b], 0.5), a, b].into_iter().all(is_on_line)
                    })
            };
            for line in sides[side] {
                if line.len() == 1 && !theirs.corners.contains(&line[0]) {
                    self.add_line(side, line);
                    runs_differently = true;
                }
                let mut goes_on = false;
                for pair in line.windows(2) {
                    if theirs.has(pair) || pair[0] == pair[1] {
                        goes_on = false;
                    } else if runs_as_before(pair) {
                        let new_nodes = pair.iter().filter(|end| !theirs.corners.contains(end));
                        new_nodes.for_each(|node| self.add_line(side, &[*node]));
                        goes_on = false;
                    } else {
                        let only_moved =
                            stretch_of(pair).is_none_or(|it| theirs.stretches.contains(&it));
                        let changed =
                            pair.iter().filter(|end| !(only_moved && theirs.corners.contains(end)));
                        self.spots.extend(changed.filter_map(|end| end.location));
                        goes_on = self.add_stretch(side, pair, goes_on);
                        runs_differently = true;
                    }
                }
            }
        }
        runs_differently
    }

    /// `goes_on` says that it continues the last line. Returns whether the next can.
    fn add_stretch(&mut self, side: Side, pair: &[Vertex], goes_on: bool) -> bool {
        let drawn = ends(pair);
        match (drawn, self.lines[side].last_mut()) {
            (Some([_, end]), Some(last)) if goes_on => last.push(end),
            (Some(ends), _) => self.lines[side].push(ends.into()),
            (None, _) => self.is_partial = true,
        }
        drawn.is_some()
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

/// The lines of one side, for looking things up.
struct Drawing<'a> {
    lines: &'a [&'a [Vertex]],
    /// In both directions.
    pairs: FxHashSet<[Vertex; 2]>,
    stretches: FxHashSet<Stretch>,
    corners: FxHashSet<Vertex>,
    nodes: FxHashSet<u64>,
}

impl<'a> Drawing<'a> {
    fn new(lines: &'a [&'a [Vertex]]) -> Drawing<'a> {
        let pairs = || lines.iter().flat_map(|line| line.windows(2));
        let corners = || lines.iter().copied().flatten();
        Drawing {
            lines,
            pairs: pairs().flat_map(|pair| [[pair[0], pair[1]], [pair[1], pair[0]]]).collect(),
            stretches: pairs().filter_map(stretch_of).collect(),
            corners: corners().copied().collect(),
            nodes: corners().filter_map(|corner| corner.node).collect(),
        }
    }

    fn pairs(&self) -> impl Iterator<Item = &'a [Vertex]> {
        self.lines.iter().flat_map(|line| line.windows(2))
    }

    fn has(&self, pair: &[Vertex]) -> bool {
        self.pairs.contains(pair)
    }

    /// Whether it has this node in another place.
    fn has_elsewhere(&self, vertex: &Vertex) -> bool {
        !self.corners.contains(vertex) && vertex.node.is_some_and(|node| self.nodes.contains(&node))
    }
}

/// A relation's members with their lines.
pub(super) fn members(side: &Placed) -> impl Iterator<Item = (Key, &Line)> {
    side.element.members().iter().zip(&side.lines).map(|(member, line)| (member.key(), line))
}
