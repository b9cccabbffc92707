//! Well-known binary, little-endian, to seven decimals.

use geo::orient::{Direction, Orient};
use geo::{Coord, LineString};

use crate::base::geometry::{Class, Shape};
use crate::base::model::rounded_degrees;

const NAMES: [&str; 7] = [
    "Point",
    "LineString",
    "Polygon",
    "MultiPoint",
    "MultiLineString",
    "MultiPolygon",
    "GeometryCollection",
];
const POINT: usize = 1;
const LINE: usize = 2;
const POLYGON: usize = 3;
/// Added to the code of a part.
const MULTI: usize = 3;
const COLLECTION: usize = 7;

/// The name of the type, and the bytes. None for an empty shape.
pub fn encode(shape: &Shape) -> Option<(&'static str, Vec<u8>)> {
    let counts =
        [(POINT, shape.points.len()), (LINE, shape.lines.len()), (POLYGON, shape.polygons.len())];
    let (first, count) = counts.into_iter().find(|(_, count)| *count > 0)?;
    let parts = counts.iter().map(|(_, count)| count).sum();
    let code = match parts {
        _ if shape.class == Class::Other || count < parts => COLLECTION,
        1 => first,
        _ => first + MULTI,
    };
    let mut out = Bytes::default();
    if code != first {
        out.begin(code).number(parts);
    }
    shape.points.iter().for_each(|point| out.begin(POINT).position(point));
    shape.lines.iter().for_each(|line| out.begin(LINE).line(line));
    for polygon in shape.polygons.iter().map(|polygon| polygon.orient(Direction::Default)) {
        out.begin(POLYGON).number(1 + polygon.interiors().len());
        [polygon.exterior()].into_iter().chain(polygon.interiors()).for_each(|ring| out.line(ring));
    }
    Some((NAMES[code - 1], out.0))
}

#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn begin(&mut self, code: usize) -> &mut Bytes {
        self.0.push(1);
        self.number(code);
        self
    }

    fn number(&mut self, number: usize) {
        self.0.extend((number as u32).to_le_bytes());
    }

    fn position(&mut self, at: &Coord) {
        self.0.extend(rounded_degrees(at.x).to_le_bytes());
        self.0.extend(rounded_degrees(at.y).to_le_bytes());
    }

    fn line(&mut self, line: &LineString) {
        self.number(line.0.len());
        line.coords().for_each(|at| self.position(at));
    }
}
