//! The box around some positions, which may lie across longitude 180, and short distances.

use super::METRES_PER_DEGREE;
use crate::base::model::{Bounds, Location};

/// The bounds of what lies west of Greenwich, and of the rest.
#[derive(Clone, Copy, Default)]
pub struct Extent([Option<Bounds>; 2]);

impl Extend<Location> for Extent {
    fn extend<All: IntoIterator<Item = Location>>(&mut self, locations: All) {
        for location in locations {
            let half = &mut self.0[usize::from(location.lon >= 0)];
            let spot = Bounds::at(location);
            *half = Some(half.map_or(spot, |half| half.union(spot)));
        }
    }
}

impl FromIterator<Location> for Extent {
    fn from_iter<All: IntoIterator<Item = Location>>(locations: All) -> Extent {
        let mut extent = Extent::default();
        extent.extend(locations);
        extent
    }
}

impl Extent {
    /// A few positions that have the same extent.
    pub fn corners(self) -> impl Iterator<Item = Location> {
        self.0.into_iter().flatten().flat_map(|half| [half.min, half.max])
    }

    /// West, south, east and north. As in GeoJSON, a box across 180 has its west above its east.
    pub fn degrees(&self) -> Option<[f64; 4]> {
        let Bounds { min, max } = self.0.into_iter().flatten().reduce(Bounds::union)?;
        let [west, south] = min.degrees();
        let [east, north] = max.degrees();
        if let [Some(western), Some(eastern)] = self.0 {
            let from = eastern.min.degrees()[0];
            let to = western.max.degrees()[0];
            if to + 360.0 - from < east - west {
                return Some([from, south, to, north]);
            }
        }
        Some([west, south, east, north])
    }
}

/// The longitude and latitude of a box's middle, and its width and height in degrees.
pub fn middle_and_size([west, south, east, north]: [f64; 4]) -> ([f64; 2], [f64; 2]) {
    let width = if west > east { east - west + 360.0 } else { east - west };
    let lon = west + width / 2.0;
    ([if lon > 180.0 { lon - 360.0 } else { lon }, south.midpoint(north)], [width, north - south])
}

/// Metres east and north. It takes the earth for flat, which serves to compare things close by.
pub fn offset(from: Location, to: Location) -> [f64; 2] {
    let [from_lon, from_lat] = from.degrees();
    let [lon, lat] = to.degrees();
    let east = lon - from_lon;
    let east = if east.abs() > 180.0 { east - 360_f64.copysign(east) } else { east };
    [east * from_lat.to_radians().cos(), lat - from_lat].map(|degrees| degrees * METRES_PER_DEGREE)
}

pub fn flat_metres(from: Location, to: Location) -> f64 {
    let [east, north] = offset(from, to);
    east.hypot(north)
}

/// The point at this share of the way from one end to the other.
pub fn between([from, to]: [Location; 2], share: f64) -> Location {
    let mix = |from: i32, to: i32| {
        (f64::from(from) + share * (f64::from(to) - f64::from(from))).round() as i32
    };
    Location { lon: mix(from.lon, to.lon), lat: mix(from.lat, to.lat) }
}

/// How many metres away the segment is, and at which share of its length it is nearest.
pub fn nearest_on_segment(point: Location, ends: [Location; 2]) -> (f64, f64) {
    let [[ax, ay], [bx, by]] = ends.map(|end| offset(point, end));
    let dx = bx - ax;
    let dy = by - ay;
    let along = (-(ax * dx + ay * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    ((ax + along * dx).hypot(ay + along * dy), along)
}

pub fn metres_to_segment(point: Location, ends: [Location; 2]) -> f64 {
    nearest_on_segment(point, ends).0
}
