//! Writes GeoJSON (RFC 7946).

use geo::orient::{Direction, Orient};
use geo::{Coord, LineString};
use serde_json::{Map, Value, json};

use crate::geometry::{Ring, Shape, assemble, is_area_relation, is_area_way};
use crate::model::{Author, Kind, Location, Placed, Tags, Vertex};

/// The geometry of a side, and whether it is all there. A line is broken where nodes are missing,
/// and an area that does not assemble is given as its lines.
pub fn geometry(placed: &Placed) -> (Value, bool) {
    let element = &placed.element;
    let is_area = is_area_way(element) || is_area_relation(element);
    if is_area && let Ok(polygons) = assemble(placed) {
        let rings = |rings: &Vec<Ring>| rings.iter().map(|ring| positions(ring)).collect();
        return (one_or_many("Polygon", polygons.iter().map(rings).collect()), true);
    }
    let (mut points, mut lines) = (Vec::from_iter(element.location().map(position)), Vec::new());
    let runs = placed.lines.iter().flat_map(|line| line.split(|vertex| vertex.location.is_none()));
    for run in
        runs.map(|run| run.iter().filter_map(|vertex: &Vertex| vertex.location).collect::<Vec<_>>())
    {
        match run[..] {
            [] => {}
            [first, ..] if run.iter().all(|&other| other == first) => points.push(position(first)),
            _ => lines.push(positions(&run)),
        }
    }
    let geometry = collection([("Point", points), ("LineString", lines)]);
    let mut members = element.members().iter().zip(&placed.lines);
    let whole = placed.lines.iter().flatten().all(|vertex| vertex.location.is_some())
        && members.all(|(member, line)| member.key().kind == Kind::Relation || !line.is_empty());
    (geometry, whole && !is_area)
}

/// To seven decimals, as OSM has them.
pub fn shape_geometry(shape: &Shape) -> Value {
    let point = |at: &Coord| json!([at.x, at.y].map(|degrees| (degrees * 1e7).round() / 1e7));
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

/// Zero is null.
pub fn known(number: u32) -> Value {
    json!((number != 0).then_some(number))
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

fn collection<const N: usize>(kinds: [(&str, Vec<Value>); N]) -> Value {
    let present = kinds.into_iter().filter(|(_, parts)| !parts.is_empty());
    let mut geometries: Vec<Value> =
        present.map(|(kind, parts)| one_or_many(kind, parts)).collect();
    match geometries.len() {
        0 | 1 => geometries.pop().into(),
        _ => json!({"type": "GeometryCollection", "geometries": geometries}),
    }
}

fn position(location: Location) -> Value {
    json!(location.degrees())
}

fn positions(locations: &[Location]) -> Value {
    locations.iter().copied().map(position).collect()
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
