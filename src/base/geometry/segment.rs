//! Segments between integer positions. Every test here is exact.

use std::cmp::Ordering;

use crate::base::model::Location;

/// Closed: its last position is its first.
pub type Ring = Vec<Location>;

/// A counter-clockwise shell and then its clockwise holes. Valid by the OGC's rules.
pub type Polygon = Vec<Ring>;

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
    let (ax, ay) = from_origin(a);
    let (bx, by) = from_origin(b);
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
    /// On which side of this one's line each end of the `other` lies.
    fn sides(self, other: Segment) -> [i128; 2] {
        [other.0, other.1].map(|end| cross(self.0, self.1, end).signum())
    }

    /// Whether each passes from one side of the other to its other side.
    pub fn crosses(self, other: Segment) -> bool {
        [self.sides(other), other.sides(self)].iter().all(|[a, b]| a * b < 0)
    }

    /// Whether the two meet anywhere but at an end of both.
    pub fn conflicts_with(self, other: Segment) -> bool {
        let south_north = |Segment(a, b): Segment| (a.lat.min(b.lat), a.lat.max(b.lat));
        let ours = south_north(self);
        let theirs = south_north(other);
        if self.1 <= other.0 || other.1 <= self.0 || ours.1 < theirs.0 || theirs.1 < ours.0 {
            return false;
        }
        let [a, b] = self.sides(other);
        let [c, d] = other.sides(self);
        let within = |line: Segment, end: Location| line.0 < end && end < line.1;
        self == other
            || a * b < 0 && c * d < 0
            || a == 0 && within(self, other.0)
            || b == 0 && within(self, other.1)
            || c == 0 && within(other, self.0)
            || d == 0 && within(other, self.1)
    }
}
