//! GeoJSON (RFC 7946): features out, and regions in.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use geo::{Coord, LineString, Polygon};
use serde_json::{Value, json};

use super::foreign::instead_of_area;
use crate::geometry::{Ring, assemble, is_area_relation, is_area_way};
use crate::model::{Kind, Location, Placed, Vertex};
use crate::sys::input::{Input, text_of};

const MAX_REGION_FILE_BYTES: u64 = 256 << 20;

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

/// The polygons of each feature, with its `name` property, else its id, else its number from 1.
pub fn read_regions(path: &Path) -> Result<Vec<(String, Vec<Polygon>)>> {
    let name = path.display();
    let mut input = Input::open(path)?;
    if let Some(advice) = instead_of_area(input.start(1024)?) {
        bail!("{name}: {advice}");
    }
    let document: Value = serde_json::from_str(&text_of(input, MAX_REGION_FILE_BYTES)?)
        .map_err(|error| anyhow!("{name}: not JSON ({error}); save it as GeoJSON"))?;
    let features =
        document["features"].as_array().map_or(std::slice::from_ref(&document), Vec::as_slice);
    ensure!(!features.is_empty(), "{name}: has no features; give at least one polygon");
    let region = |(number, feature): (usize, &Value)| {
        let properties = feature["properties"].as_object().into_iter().flatten();
        let named =
            properties.filter(|(key, _)| key.eq_ignore_ascii_case("name")).map(|(_, value)| value);
        let label = match named
            .chain([&feature["id"], &feature["properties"]["id"]])
            .find(|value| !value.is_null())
        {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => number.to_string(),
        };
        let polygons = polygons(feature.get("geometry").unwrap_or(feature));
        Ok((label, polygons.with_context(|| format!("{name}: feature {number}"))?))
    };
    (1..).zip(features).map(region).collect()
}

fn polygons(geometry: &Value) -> Result<Vec<Polygon>> {
    match geometry["type"].as_str() {
        Some("Polygon") => Ok(vec![polygon(&geometry["coordinates"])?]),
        Some("MultiPolygon") => list(&geometry["coordinates"])?.iter().map(polygon).collect(),
        Some("GeometryCollection") => {
            let parts = list(&geometry["geometries"])?.iter().map(polygons);
            Ok(parts.collect::<Result<Vec<_>>>()?.concat())
        }
        _ => bail!(
            "its geometry is {:.40}, not an area; give a Polygon or MultiPolygon",
            geometry["type"].to_string()
        ),
    }
}

fn polygon(rings: &Value) -> Result<Polygon> {
    let ring = |ring: &Value| {
        let ring: LineString = list(ring)?.iter().map(coordinate).collect::<Result<_>>()?;
        ensure!(ring.0.len() >= 3, "a ring has fewer than three corners; mend it");
        Ok(ring)
    };
    let mut rings = list(rings)?.iter().map(ring).collect::<Result<Vec<_>>>()?;
    Ok(Polygon::new(rings.remove(0), rings))
}

fn coordinate(position: &Value) -> Result<Coord> {
    match (position[0].as_f64(), position[1].as_f64()) {
        (Some(x), Some(y)) if x.abs() <= 180.001 && y.abs() <= 90.001 => Ok(Coord { x, y }),
        _ => bail!(
            "{:.60} is not a longitude and latitude; reproject the file to WGS 84",
            position.to_string()
        ),
    }
}

fn list(value: &Value) -> Result<&Vec<Value>> {
    value
        .as_array()
        .filter(|items| !items.is_empty())
        .context("its coordinates are missing or nested wrongly; mend it")
}
