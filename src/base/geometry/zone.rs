//! An area with a margin around it, in which a town's database is kept whole.

use geo::{Area, BooleanOps, BoundingRect, Buffer, Coord, MapCoords, MultiPolygon, Polygon, Rect};

use super::region::{METRES_PER_DEGREE, Region};
use crate::base::model::{Bounds, Location};

pub struct Zone {
    pub area: Region,
    pub margin_metres: u32,
    /// Around the area and its margin.
    extent: Rect,
}

impl Zone {
    pub fn new(polygons: Vec<Polygon>, margin_metres: u32) -> Zone {
        let area = Region::new(polygons);
        Zone { extent: widened(&area, margin_metres.into()), area, margin_metres }
    }

    pub fn holds(&self, location: Location) -> bool {
        let point = Coord::from(location.degrees());
        geo::Intersects::intersects(&self.extent, &point)
            && self.area.is_within(point, self.margin_metres.into())
    }

    /// Whether a segment whose ends lie outside passes through.
    pub fn is_crossed(&self, from: Location, to: Location) -> bool {
        let segment = geo::Line::new(from.degrees(), to.degrees());
        // One that seems to go around the world crosses the antimeridian.
        segment.dx().abs() <= 180.0
            && geo::Intersects::intersects(&self.extent, &segment.bounding_rect())
            && self.area.is_border_within(segment, self.margin_metres.into())
    }

    pub fn extent(&self) -> Rect {
        self.extent
    }

    /// The box that reaches so far beyond the zone.
    pub fn surroundings(&self, metres: f64) -> Rect {
        widened(&self.area, f64::from(self.margin_metres) + metres)
    }

    /// Whether `bounds` reach around the zone, but for a tenth of its margin.
    pub fn is_covered_by(&self, bounds: Bounds) -> bool {
        let inner = widened(&self.area, 0.9 * f64::from(self.margin_metres));
        geo::Contains::contains(&Rect::new(bounds.min.degrees(), bounds.max.degrees()), &inner)
    }

    /// Whether no more than a sliver of `other` lies outside.
    pub fn includes(&self, other: &Zone) -> bool {
        let squeeze = squeeze(self.extent.center().y);
        let outline = |zone: &Zone, extra_metres: f64| -> MultiPolygon {
            let flat = zone
                .area
                .polygons()
                .map_coords(|Coord { x, y }| Coord { x: x * squeeze, y } * METRES_PER_DEGREE);
            flat.buffer(f64::from(zone.margin_metres) + extra_metres)
        };
        // A buffer's round corners are made of chords, which fall short by a share of its width.
        let slack_metres = 1.0 + 0.01 * f64::from(self.margin_metres);
        outline(other, 0.1).difference(&outline(self, slack_metres)).unsigned_area() < 1.0
    }
}

fn squeeze(latitude: f64) -> f64 {
    latitude.to_radians().cos().max(0.001)
}

fn widened(area: &Region, metres: f64) -> Rect {
    let bounds = area.polygons().bounding_rect().unwrap_or(Rect::new([0.0; 2], [0.0; 2]));
    let y = metres / METRES_PER_DEGREE;
    let margin =
        Coord { x: y / squeeze((bounds.min().y.abs().max(bounds.max().y.abs()) + y).min(90.0)), y };
    Rect::new(bounds.min() - margin, bounds.max() + margin)
}
