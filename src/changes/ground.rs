//! Where lines run, whatever their nodes and ids.

use std::ops::RangeInclusive;

use super::edits::{ends, vertices};
use crate::base::geometry::{Nearby, between, flat_metres, nearest_on_segment, offset};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Bounds, Location, Placed};

/// A shorter length is within the play of a junction, and is not told as ground of its own.
pub const REAL_METRES: f64 = 25.0;
/// Two drawings of one line lie within this of each other.
pub const REDRAWN_METRES: f64 = 15.0;
/// A line whose nodes lie far apart, such as a border at sea, is drawn only to this share of a stretch.
const COARSE_SHARE: f64 = 0.01;
/// A line has a spot for each so many metres, within these bounds.
const SPOT_METRES: f64 = 4.0;
const SPOTS: RangeInclusive<f64> = 4.0..=64.0;

/// A stretch as it lies, in its way's direction.
pub type Segment = [Location; 2];

fn segments(way: Option<&Placed>) -> impl Iterator<Item = Segment> {
    vertices(way).windows(2).filter_map(ends)
}

/// How far from some segments another drawing of them may lie.
pub fn redrawn_metres(segments: &[Segment]) -> f64 {
    let metres: f64 = segments.iter().map(|&[a, b]| flat_metres(a, b)).sum();
    REDRAWN_METRES.max(COARSE_SHARE * metres / segments.len() as f64)
}

/// One where two segments point the same way, and minus one where they are opposed.
pub fn agreement(a: Segment, b: Segment) -> f64 {
    let [[ax, ay], [bx, by]] = [a, b].map(|[from, to]| offset(from, to));
    (ax * bx + ay * by) / (ax.hypot(ay) * bx.hypot(by)).max(f64::MIN_POSITIVE)
}

/// A point that stands for some metres of a line.
#[derive(Clone, Copy)]
pub struct Spot {
    pub at: Location,
    pub on: Segment,
    pub metres: f64,
}

/// Evenly spaced.
pub fn spots(segments: &[Segment]) -> Vec<Spot> {
    let lengths = Vec::from_iter(segments.iter().map(|&[a, b]| flat_metres(a, b)));
    let metres = lengths.iter().sum::<f64>();
    let step = metres / (metres / SPOT_METRES).ceil().clamp(*SPOTS.start(), *SPOTS.end());
    let mut spots = Vec::new();
    let mut next = step / 2.0;
    for (&on, length) in segments.iter().zip(lengths) {
        while next < length {
            spots.push(Spot { at: between(on, next / length), on, metres: step });
            next += step;
        }
        next -= length;
    }
    spots
}

/// Segments that can be found by their place.
pub struct Segments {
    all: Vec<Segment>,
    nearby: Nearby,
}

/// A segment that passes a point.
pub struct Passing {
    /// Among the segments that were given.
    pub index: usize,
    pub segment: Segment,
    pub nearest: Location,
    pub metres: f64,
}

impl Segments {
    pub fn new(all: Vec<Segment>) -> Segments {
        let nearby = Nearby::new(all.iter().map(|&[a, b]| Bounds::at(a).union(Bounds::at(b))));
        Segments { all, nearby }
    }

    /// Of one side of some ways.
    pub fn of<'a>(ways: impl IntoIterator<Item = &'a Action>, side: Side) -> Segments {
        Segments::along(ways.into_iter().filter_map(|way| way.side(side)))
    }

    /// The same for ways that are sides of no action.
    pub fn along<'a>(ways: impl IntoIterator<Item = &'a Placed>) -> Segments {
        Segments::new(ways.into_iter().flat_map(|way| segments(Some(way))).collect())
    }

    pub fn within(&self, point: Location, reach: f64) -> impl Iterator<Item = Passing> {
        self.nearby.around(Bounds::at(point), reach).filter_map(move |index| {
            let segment = self.all[index];
            let (metres, share) = nearest_on_segment(point, segment);
            let nearest = between(segment, share);
            (metres <= reach).then_some(Passing { index, segment, nearest, metres })
        })
    }

    pub fn is_crowded(&self, point: Location, reach: f64) -> bool {
        self.nearby.is_crowded(Bounds::at(point), reach)
    }

    pub fn pass(&self, point: Location, reach: f64) -> bool {
        self.within(point, reach).next().is_some()
    }
}

/// About how many metres of a way's old side lie away from where some `others` now run.
pub fn metres_away<'a>(way: &'a Action, others: impl Iterator<Item = &'a Action>) -> f64 {
    let now = Segments::of(others, New);
    let before = Vec::from_iter(segments(way.side(Old)));
    let reach = redrawn_metres(&before);
    spots(&before).iter().filter(|spot| !now.pass(spot.at, reach)).map(|spot| spot.metres).sum()
}
