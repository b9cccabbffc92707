//! One view of the world, in Web Mercator so that tiles fit behind it.

use std::f64::consts::TAU;

use geo::Coord;

use crate::base::geometry::METRES_PER_DEGREE;
use crate::base::model::Bounds;

pub const PANEL_WIDTH: f64 = 480.0;
pub const PANEL_HEIGHT: f64 = 380.0;

/// One moved node still gets a neighbourhood.
const LEAST_HEIGHT_METRES: f64 = 60.0;
const PADDING: f64 = 1.3;
const MAX_LATITUDE: f64 = 85.0511;

pub struct Frame {
    /// On the world's square, from 0 to 1 and from the north-west.
    centre: Coord,
    /// The width of the world.
    pub world_pixels: f64,
}

impl Frame {
    pub fn around(bounds: Bounds) -> Frame {
        let [south_west, north_east] =
            [bounds.min, bounds.max].map(|corner| to_square(corner.degrees().into()));
        let centre = (south_west + north_east) / 2.0;
        let size = north_east - south_west;
        let height = (-size.y).max(size.x * PANEL_HEIGHT / PANEL_WIDTH) * PADDING;
        Frame {
            centre,
            world_pixels: PANEL_HEIGHT / height.max(LEAST_HEIGHT_METRES / world_metres(centre)),
        }
    }

    pub fn project(&self, point: Coord) -> Coord {
        self.place(to_square(point))
    }

    /// From the world's square to the panel.
    pub fn place(&self, point: Coord) -> Coord {
        (point - self.centre) * self.world_pixels + Coord { x: PANEL_WIDTH, y: PANEL_HEIGHT } / 2.0
    }

    /// The panel's north-west and south-east corners on the world's square, at `scale` times its size.
    pub fn corners(&self, scale: f64) -> [Coord; 2] {
        let reach = Coord { x: PANEL_WIDTH, y: PANEL_HEIGHT } * (scale / 2.0 / self.world_pixels);
        [self.centre - reach, self.centre + reach]
    }

    /// In degrees, and widened so that cut edges stay out of sight.
    pub fn surroundings(&self) -> geo::Rect {
        let [first, second] = self.corners(1.2).map(to_degrees);
        geo::Rect::new(first, second)
    }

    pub fn metres_per_pixel(&self) -> f64 {
        world_metres(self.centre) / self.world_pixels
    }
}

fn to_square(point: Coord) -> Coord {
    let stretched = point.y.clamp(-MAX_LATITUDE, MAX_LATITUDE).to_radians().tan().asinh();
    Coord { x: point.x / 360.0 + 0.5, y: 0.5 - stretched / TAU }
}

fn to_degrees(point: Coord) -> Coord {
    Coord { x: (point.x - 0.5) * 360.0, y: ((0.5 - point.y) * TAU).sinh().atan().to_degrees() }
}

/// The length of the parallel through a point of the square.
fn world_metres(point: Coord) -> f64 {
    360.0 * METRES_PER_DEGREE * to_degrees(point).y.to_radians().cos()
}
