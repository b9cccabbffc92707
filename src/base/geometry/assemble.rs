//! Builds polygons from ways in any order and direction.
//!
//! Only the segments count: one that is drawn twice cancels out, which joins touching rings, and
//! what is inside follows from nesting, so wrong roles do no harm. Positions are never moved.

use rustc_hash::{FxHashMap, FxHashSet};

use super::faces;
use super::segment::{Polygon, Ring, Segment, is_counter_clockwise, segments};
use super::sweep::any_conflict;
use crate::base::model::{Kind, Location, Placed, Vertex};

/// Why a geometry cannot be built as it is mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    MissingNodes,
    MissingWays,
    TooFewNodes,
    OpenRing,
    CrossingRings,
    NoRing,
}

impl Flaw {
    pub fn describe(self) -> &'static str {
        match self {
            Flaw::MissingNodes => "missing nodes",
            Flaw::MissingWays => "missing ways",
            Flaw::TooFewNodes => "too few nodes",
            Flaw::OpenRing => "open ring",
            Flaw::CrossingRings => "crossing rings",
            Flaw::NoRing => "no ring",
        }
    }
}

/// The polygons of a closed way or a multipolygon, only if nothing is missing or wrong.
pub fn assemble(placed: &Placed) -> Result<Vec<Polygon>, Flaw> {
    let strictly = |any_role| {
        let ways = boundary_ways(placed, any_role);
        for (_, vertices) in &ways {
            if vertices.is_empty() {
                return Err(Flaw::MissingWays);
            } else if vertices.iter().any(|vertex| vertex.location.is_none()) {
                return Err(Flaw::MissingNodes);
            }
        }
        let outline = Outline::new(&ways);
        if outline.was_open { Err(Flaw::OpenRing) } else { outline.polygons() }
    };
    // A mistyped role leaves a gap, which the other way members may close.
    strictly(false).or_else(|flaw| match flaw {
        Flaw::OpenRing | Flaw::NoRing => strictly(true).or(Err(flaw)),
        _ => Err(flaw),
    })
}

/// What can be made of flawed data, as OSHDB does it: missing nodes and open rings are dropped.
/// Rings that cross come back as the error, unsorted.
pub(super) fn salvage(ways: &[(bool, &[Vertex])]) -> Result<Vec<Polygon>, Vec<Ring>> {
    let outline = Outline::new(ways);
    let mut polygons = match outline.polygons() {
        Err(Flaw::CrossingRings) => return Err(faces::loops(&outline.segments)),
        other => other.unwrap_or_default(),
    };
    if outline.was_open || ways.iter().any(|(_, vertices)| vertices.is_empty()) {
        // A hole whose shell is lost must not become an area.
        let outer = ways.iter().filter(|(inner, _)| !inner).map(|(_, vertices)| located(vertices));
        let outer: FxHashSet<Segment> =
            outer.flat_map(|line| segments(&line).collect::<Vec<_>>()).collect();
        polygons.retain(|polygon| segments(&polygon[0]).any(|segment| outer.contains(&segment)));
    }
    Ok(polygons)
}

pub(super) fn located(vertices: &[Vertex]) -> Vec<Location> {
    vertices.iter().filter_map(|vertex| vertex.location).collect()
}

/// The ways that make up the boundary, each with whether its role is `inner`.
pub(super) fn boundary_ways(placed: &Placed, any_role: bool) -> Vec<(bool, &[Vertex])> {
    if placed.element.kind() == Kind::Way {
        return placed.lines.iter().map(|line| (false, &line[..])).collect();
    }
    let members = placed.element.members().iter().zip(&placed.lines);
    members
        .filter(|(member, _)| member.key().kind == Kind::Way)
        .filter(|(member, _)| any_role || matches!(member.role(), "outer" | "inner" | ""))
        .map(|(member, line)| (member.role() == "inner", &line[..]))
        .collect()
}

/// The segments that belong to closed rings.
struct Outline {
    segments: Vec<Segment>,
    was_open: bool,
    /// Set for a single way that never touches itself, as nearly all areas are.
    simple_ring: Option<Ring>,
}

impl Outline {
    fn new(ways: &[(bool, &[Vertex])]) -> Outline {
        if let [(_, vertices)] = ways {
            let mut ring = located(vertices);
            ring.dedup();
            let mut corners = ring.clone();
            corners.sort_unstable();
            corners.dedup();
            if ring.len() >= 4 && ring.first() == ring.last() && corners.len() + 1 == ring.len() {
                return Outline {
                    segments: segments(&ring).collect(),
                    was_open: false,
                    simple_ring: Some(ring),
                };
            }
        }
        let sorted_segments = |&(inner, vertices): &(bool, &[Vertex])| {
            let mut sorted: Vec<_> = segments(&located(vertices)).collect();
            sorted.sort_unstable();
            (inner, sorted)
        };
        // A way that is listed or drawn twice counts once; it must not cancel itself.
        let mut ways: Vec<_> = ways.iter().map(sorted_segments).collect();
        ways.sort_unstable();
        ways.dedup();
        let mut all: Vec<Segment> = ways.into_iter().flat_map(|(_, segments)| segments).collect();
        all.sort_unstable();
        let odd = all.chunk_by(|a, b| a == b).filter(|same| same.len() % 2 == 1);
        let mut segments: Vec<Segment> = odd.map(|same| same[0]).collect();
        let was_open = drop_open_chains(&mut segments);
        Outline { segments, was_open, simple_ring: None }
    }

    fn polygons(&self) -> Result<Vec<Polygon>, Flaw> {
        match &self.simple_ring {
            _ if self.segments.is_empty() => Err(Flaw::NoRing),
            Some(_) if any_conflict(&self.segments) => Err(Flaw::CrossingRings),
            Some(ring) if is_counter_clockwise(ring) => Ok(vec![vec![ring.clone()]]),
            Some(ring) => Ok(vec![vec![ring.iter().rev().copied().collect()]]),
            None => faces::polygons(&self.segments).ok_or(Flaw::CrossingRings),
        }
    }
}

/// Leaves an even number of segments at every position. Returns whether any had to go.
fn drop_open_chains(all: &mut Vec<Segment>) -> bool {
    let mut ends: Vec<Location> = all.iter().flat_map(|segment| [segment.0, segment.1]).collect();
    ends.sort_unstable();
    if ends.chunk_by(|a, b| a == b).all(|same| same.len() % 2 == 0) {
        return false;
    }
    let mut neighbours = FxHashMap::<Location, Vec<Location>>::default();
    for &Segment(a, b) in all.iter() {
        neighbours.entry(a).or_default().push(b);
        neighbours.entry(b).or_default().push(a);
    }
    ends.dedup();
    // Loose ends go first, so that a ring with a tail keeps its ring.
    let is_end: [fn(usize) -> bool; 2] = [|degree| degree == 1, |degree| degree % 2 == 1];
    for is_end in is_end {
        for &start in &ends {
            let mut here = start;
            while let Some(next) =
                neighbours.get_mut(&here).filter(|list| is_end(list.len())).and_then(Vec::pop)
            {
                neighbours.entry(next).or_default().retain(|&other| other != here);
                here = next;
            }
        }
    }
    all.retain(|Segment(a, b)| neighbours[a].contains(b));
    true
}
