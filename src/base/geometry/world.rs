//! Shapes that were drawn on one of a web map's copies of the world.

use geo::{BooleanOps, BoundingRect, Coord, MapCoords, Polygon};

/// How far those copies reach.
pub const MAX_LONGITUDE: f64 = 1260.0;

/// A polygon moved onto the one world, and parted where it crosses the antimeridian.
pub fn wrapped(polygon: Polygon) -> Vec<Polygon> {
    let Some(bounds) = polygon
        .bounding_rect()
        .filter(|bounds| bounds.min().x < -180.001 || bounds.max().x > 180.001)
    else {
        return vec![polygon];
    };
    let copy = |x: f64| ((x + 180.0) / 360.0).floor() as i32;
    let first = copy(bounds.min().x);
    let last = copy(bounds.max().x);
    let on_world = |copy: i32| {
        let moved = polygon.map_coords(|at| Coord {
            x: ((at.x - 360.0 * f64::from(copy)) * 1e9).round() / 1e9,
            ..at
        });
        if first == last {
            vec![moved]
        } else {
            moved.intersection(&geo::Rect::new((-180.0, -91.0), (180.0, 91.0)).to_polygon()).0
        }
    };
    (first..=last).flat_map(on_world).collect()
}
