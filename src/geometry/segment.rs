//! Segments between integer positions. Every test here is exact.

use std::cmp::Ordering;

use rstar::{AABB, RTree, RTreeObject};

use crate::model::Location;

/// Below this, comparing every pair is quicker than building a tree.
const FEW_SEGMENTS: usize = 48;

/// The ends are in order, so that a segment equals itself drawn backwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Segment(pub Location, pub Location);

pub fn segments(line: &[Location]) -> impl Iterator<Item = Segment> {
    let pairs = line.windows(2).filter(|pair| pair[0] != pair[1]);
    pairs.map(|pair| Segment(pair[0].min(pair[1]), pair[0].max(pair[1])))
}

/// Twice the area of the triangle; positive if it turns left.
pub fn cross(origin: Location, a: Location, b: Location) -> i128 {
    let from_origin = |to: Location| {
        (i64::from(to.lon) - i64::from(origin.lon), i64::from(to.lat) - i64::from(origin.lat))
    };
    let ((ax, ay), (bx, by)) = (from_origin(a), from_origin(b));
    i128::from(ax) * i128::from(by) - i128::from(ay) * i128::from(bx)
}

/// Whether a closed ring runs counter-clockwise.
pub fn is_counter_clockwise(ring: &[Location]) -> bool {
    ring.windows(2).map(|pair| cross(ring[0], pair[0], pair[1])).sum::<i128>() > 0
}

/// Orders the directions from `origin` counter-clockwise, starting just past due south.
pub fn by_angle(origin: Location, a: Location, b: Location) -> Ordering {
    (a < origin).cmp(&(b < origin)).then_with(|| 0.cmp(&cross(origin, a, b)))
}

impl Segment {
    /// Whether the two meet anywhere but at an end of both.
    fn conflicts_with(self, other: Segment) -> bool {
        let south_north = |Segment(a, b): Segment| (a.lat.min(b.lat), a.lat.max(b.lat));
        let (ours, theirs) = (south_north(self), south_north(other));
        if self.1 <= other.0 || other.1 <= self.0 || ours.1 < theirs.0 || theirs.1 < ours.0 {
            return false;
        }
        let sides = |line: Segment, of: Segment| {
            [of.0, of.1].map(|end| cross(line.0, line.1, end).signum())
        };
        let ([a, b], [c, d]) = (sides(self, other), sides(other, self));
        let within = |line: Segment, end: Location| line.0 < end && end < line.1;
        self == other
            || a * b < 0 && c * d < 0
            || a == 0 && within(self, other.0)
            || b == 0 && within(self, other.1)
            || c == 0 && within(other, self.0)
            || d == 0 && within(other, self.1)
    }
}

/// A segment and its place in the list that the tree was made from.
pub struct Numbered(pub usize, pub Segment);

impl RTreeObject for Numbered {
    type Envelope = AABB<[f64; 2]>;

    fn envelope(&self) -> Self::Envelope {
        let corner = |at: Location| [f64::from(at.lon), f64::from(at.lat)];
        AABB::from_corners(corner(self.1.0), corner(self.1.1))
    }
}

pub fn tree(segments: &[Segment]) -> RTree<Numbered> {
    RTree::bulk_load(
        segments.iter().enumerate().map(|(index, &segment)| Numbered(index, segment)).collect(),
    )
}

pub fn any_conflict(segments: &[Segment]) -> bool {
    if segments.len() <= FEW_SEGMENTS {
        let conflicts_with_earlier = |index: usize| {
            segments[..index].iter().any(|other| other.conflicts_with(segments[index]))
        };
        return (0..segments.len()).any(conflicts_with_earlier);
    }
    let tree = tree(segments);
    tree.intersection_candidates_with_other_tree(&tree)
        .any(|(a, b)| a.0 < b.0 && a.1.conflicts_with(b.1))
}
