//! Writes GeoJSON (RFC 7946).

use serde_json::{Value, json};

use crate::geometry::{Ring, assemble, is_area_relation, is_area_way};
use crate::model::{Kind, Location, Placed, Vertex};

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
    let geometry = match (points.is_empty(), lines.is_empty()) {
        (true, true) => Value::Null,
        (false, true) => one_or_many("Point", points),
        (true, false) => one_or_many("LineString", lines),
        (false, false) => json!({
            "type": "GeometryCollection",
            "geometries": [one_or_many("Point", points), one_or_many("LineString", lines)],
        }),
    };
    let mut members = element.members().iter().zip(&placed.lines);
    let whole = placed.lines.iter().flatten().all(|vertex| vertex.location.is_some())
        && members.all(|(member, line)| member.key().kind == Kind::Relation || !line.is_empty());
    (geometry, whole && !is_area)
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
