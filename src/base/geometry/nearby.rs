//! Finds what lies near a place.

use geo::Rect;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::METRES_PER_DEGREE;
use crate::base::model::{Bounds, Location};

/// In a denser heap nothing can be told apart, and the work would be quadratic.
const MAX_FOUND: usize = 200;

/// Boxes, each known by its place in the order in which they were given.
pub struct Nearby(RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>);

impl Nearby {
    pub fn new(boxes: impl Iterator<Item = Bounds>) -> Nearby {
        Nearby::of_degrees(boxes.map(|Bounds { min, max }| Rect::new(min.degrees(), max.degrees())))
    }

    pub fn of_degrees(boxes: impl Iterator<Item = Rect>) -> Nearby {
        let entry = |(index, one): (usize, Rect)| {
            GeomWithData::new(Rectangle::from_corners(one.min().into(), one.max().into()), index)
        };
        Nearby(RTree::bulk_load(boxes.enumerate().map(entry).collect()))
    }

    /// Whether it lies in one of the boxes.
    pub fn holds(&self, point: Location) -> bool {
        self.0.locate_at_point_int(point.degrees()).is_some()
    }

    /// Whether `around` would have to leave some out.
    pub fn is_crowded(&self, bounds: Bounds, metres: f64) -> bool {
        self.around(bounds, metres).count() == MAX_FOUND
    }

    /// Those within `metres` of `bounds`, and some that are a little farther.
    pub fn around(&self, bounds: Bounds, metres: f64) -> impl Iterator<Item = usize> {
        let around = widened(bounds, metres);
        let around = AABB::from_corners(around.min().into(), around.max().into());
        self.0.locate_in_envelope_intersecting(around).take(MAX_FOUND).map(|entry| entry.data)
    }
}

/// In degrees.
pub fn widened(bounds: Bounds, metres: f64) -> Rect {
    let [west, south] = bounds.min.degrees();
    let [east, north] = bounds.max.degrees();
    let up = metres / METRES_PER_DEGREE;
    let across = up / north.to_radians().cos().max(0.01);
    Rect::new([west - across, south - up], [east + across, north + up])
}
