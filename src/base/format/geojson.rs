//! Writes GeoJSON (RFC 7946).

use geo::orient::{Direction, Orient};
use geo::{Coord, LineString};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::number::push_integer;
use crate::base::geometry::Shape;
use crate::base::model::{Author, Tags, rounded_degrees};

/// The geometry of a shape. It is null for an empty one.
pub struct Geometry<'a>(pub &'a Shape);

/// Of one type.
#[derive(Serialize)]
#[serde(tag = "type", content = "coordinates")]
enum Part {
    Point(Position),
    MultiPoint(Vec<Position>),
    LineString(Vec<Position>),
    MultiLineString(Vec<Vec<Position>>),
    Polygon(Vec<Vec<Position>>),
    MultiPolygon(Vec<Vec<Vec<Position>>>),
}

type Position = [f64; 2];

#[derive(Serialize)]
#[serde(tag = "type")]
struct GeometryCollection {
    geometries: Vec<Part>,
}

impl Serialize for Geometry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Shape { points, lines, polygons, .. } = self.0;
        let point = |at: &Coord| [at.x, at.y].map(rounded_degrees);
        let line = |line: &LineString| Vec::from_iter(line.coords().map(point));
        let polygon = |polygon: &geo::Polygon| {
            let polygon = polygon.orient(Direction::Default);
            [polygon.exterior()].into_iter().chain(polygon.interiors()).map(line).collect()
        };
        let parts = [
            one_or_many(points.iter().map(point), Part::Point, Part::MultiPoint),
            one_or_many(lines.iter().map(line), Part::LineString, Part::MultiLineString),
            one_or_many(polygons.iter().map(polygon), Part::Polygon, Part::MultiPolygon),
        ];
        let geometries = Vec::from_iter(parts.into_iter().flatten());
        match geometries.len() {
            0 | 1 => geometries.first().serialize(serializer),
            _ => GeometryCollection { geometries }.serialize(serializer),
        }
    }
}

fn one_or_many<T>(
    mut all: impl ExactSizeIterator<Item = T>,
    one: fn(T) -> Part,
    many: fn(Vec<T>) -> Part,
) -> Option<Part> {
    if all.len() > 1 { Some(many(all.collect())) } else { all.next().map(one) }
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct Feature<'a, Properties> {
    pub properties: Properties,
    pub geometry: Option<Geometry<'a>>,
}

/// An empty name is null.
pub fn user_name(author: &Author) -> Option<&str> {
    Some(author.user.as_str()).filter(|user| !user.is_empty())
}

pub fn tags_object(tags: &Tags) -> Value {
    tags.iter().map(|(key, value)| (key.into(), value.into())).collect::<Map<_, _>>().into()
}

/// Gives features ids from 1 on. Without one, GDAL takes the property `id` for it, which recurs.
#[derive(Default)]
pub struct Numbering(u64);

impl Numbering {
    /// `feature` is the text of a `Feature`.
    pub fn push(&mut self, out: &mut Vec<u8>, feature: &[u8]) {
        let start = b"{\"type\":\"Feature\",";
        self.0 += 1;
        out.extend_from_slice(start);
        out.extend_from_slice(b"\"id\":");
        push_integer(out, self.0);
        out.push(b',');
        out.extend_from_slice(&feature[start.len()..]);
    }
}
