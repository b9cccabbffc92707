//! Writes GeoJSON (RFC 7946).

use geo::orient::{Direction, Orient};
use geo::{Coord, LineString};
use serde_json::{Map, Value, json};

use crate::geometry::Shape;
use crate::model::{Author, Tags, rounded_degrees};

pub fn shape_geometry(shape: &Shape) -> Value {
    let point = |at: &Coord| json!([at.x, at.y].map(rounded_degrees));
    let line = |line: &LineString| line.coords().map(point).collect::<Value>();
    let polygon = |polygon: &geo::Polygon| {
        let polygon = polygon.orient(Direction::Default);
        [polygon.exterior()].into_iter().chain(polygon.interiors()).map(line).collect()
    };
    collection([
        ("Point", shape.points.iter().map(point).collect()),
        ("LineString", shape.lines.iter().map(line).collect()),
        ("Polygon", shape.polygons.iter().map(polygon).collect()),
    ])
}

/// An empty name is null.
pub fn user_name(author: &Author) -> Value {
    json!(Some(author.user.as_str()).filter(|user| !user.is_empty()))
}

pub fn tags_object(tags: &Tags) -> Value {
    tags.iter().map(|(key, value)| (key.into(), value.into())).collect::<Map<_, _>>().into()
}

/// Moves its parts, which `json!` would copy.
pub fn feature(properties: Value, geometry: Value) -> Value {
    Value::from_iter([
        ("type", "Feature".into()),
        ("properties", properties),
        ("geometry", geometry),
    ])
}

/// Gives features ids from 1 on. Without one, GDAL takes the property `id` for it, which recurs.
#[derive(Default)]
pub struct Numbering(u64);

impl Numbering {
    /// `feature` is the text of one that the function of that name has made.
    pub fn push(&mut self, out: &mut Vec<u8>, feature: &[u8]) {
        let start = b"{\"type\":\"Feature\",";
        self.0 += 1;
        out.extend_from_slice(start);
        out.extend(format!("\"id\":{},", self.0).bytes());
        out.extend_from_slice(&feature[start.len()..]);
    }
}

fn collection<const N: usize>(kinds: [(&str, Vec<Value>); N]) -> Value {
    let present = kinds.into_iter().filter(|(_, parts)| !parts.is_empty());
    let mut geometries: Vec<Value> =
        present.map(|(kind, parts)| one_or_many(kind, parts)).collect();
    match geometries.len() {
        0 | 1 => geometries.pop().into(),
        _ => json!({"type": "GeometryCollection", "geometries": geometries}),
    }
}

fn one_or_many(kind: &str, mut parts: Vec<Value>) -> Value {
    let (kind, coordinates) = if parts.len() == 1 {
        (kind.into(), parts.remove(0))
    } else {
        (format!("Multi{kind}"), parts.into())
    };
    Value::Object(
        [("type".into(), Value::String(kind)), ("coordinates".into(), coordinates)]
            .into_iter()
            .collect(),
    )
}
