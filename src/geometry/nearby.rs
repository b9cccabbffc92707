//! Finds what lies near a place.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use super::METRES_PER_DEGREE;
use crate::model::Bounds;

/// In a denser heap nothing can be told apart, and the work would be quadratic.
const MAX_FOUND: usize = 200;

/// Boxes, each known by its place in the order in which they were given.
pub struct Nearby(RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>);

impl Nearby {
    pub fn new(boxes: impl Iterator<Item = Bounds>) -> Nearby {
        let entry = |(index, Bounds { min, max })| {
            GeomWithData::new(Rectangle::from_corners(min.degrees(), max.degrees()), index)
        };
        Nearby(RTree::bulk_load(boxes.enumerate().map(entry).collect()))
    }

    /// Whether `around` would have to leave some out.
    pub fn is_crowded(&self, bounds: Bounds, metres: f64) -> bool {
        self.around(bounds, metres).count() == MAX_FOUND
    }

    /// Those within `metres` of `bounds`, and some that are a little farther.
    pub fn around(&self, bounds: Bounds, metres: f64) -> impl Iterator<Item = usize> {
        let [west, south] = bounds.min.degrees();
        let [east, north] = bounds.max.degrees();
        let up = metres / METRES_PER_DEGREE;
        let across = up / north.to_radians().cos().max(0.01);
        let around = AABB::from_corners([west - across, south - up], [east + across, north + up]);
        self.0.locate_in_envelope_intersecting(around).take(MAX_FOUND).map(|entry| entry.data)
    }
}
