//! Reads a file of areas, GeoJSON or `.poly`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use geo::{Coord, LineString, Polygon};
use serde_json::Value;

use super::foreign::instead_of_area;
use super::poly;
use crate::base::geometry::world::{MAX_LONGITUDE, wrapped};
use crate::base::sys::input::{Input, text_of};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// The polygons of each feature, with its name: the property `key` if that is given, or else its
/// `name`, its id or its number from 1.
pub fn read_regions(path: &Path, key: Option<&str>) -> Result<Vec<(String, Vec<Polygon>)>> {
    let name = path.display();
    let mut input = Input::open(path)?;
    if let Some(advice) = instead_of_area(input.start(1024)?) {
        bail!("{name}: {advice}");
    }
    let text = text_of(input, MAX_FILE_BYTES)?;
    ensure!(!text.trim().is_empty(), "{name}: is empty; give GeoJSON or a .poly file");
    if text.trim_start().starts_with(['{', '[']) {
        parse_geojson(&text, key).with_context(|| name.to_string())
    } else {
        poly::parse(&text).map_err(|error| match text.find('{') {
            Some(start) if text.contains("\"coordinates\"") => anyhow!(
                "{name}:{}: the GeoJSON begins here, after other text; remove all that is around it",
                1 + text[..start].matches('\n').count()
            ),
            _ => anyhow!("{name}:{error:#}"),
        })
    }
}

pub fn parse_geojson(text: &str, key: Option<&str>) -> Result<Vec<(String, Vec<Polygon>)>> {
    let document: Value = serde_json::from_str(text)
        .map_err(|error| anyhow!("not JSON ({error}); save it as GeoJSON"))?;
    let features =
        document["features"].as_array().map_or(std::slice::from_ref(&document), Vec::as_slice);
    let mut regions = Vec::new();
    for (number, feature) in (1..).zip(features) {
        let place = || format!("feature {number}");
        let polygons = polygons(feature.get("geometry").unwrap_or(feature)).with_context(place)?;
        if !polygons.is_empty() {
            regions.push((
                name_of(feature, key).with_context(place)?.unwrap_or_else(|| number.to_string()),
                polygons,
            ));
        }
    }
    ensure!(!regions.is_empty(), "has no feature that is an area; give a Polygon or MultiPolygon");
    Ok(regions)
}

fn name_of(feature: &Value, key: Option<&str>) -> Result<Option<String>> {
    let properties = || feature["properties"].as_object().into_iter().flatten();
    let value = match key {
        Some(key) => Some(feature["properties"].get(key).with_context(|| {
            let keys: Vec<&str> = properties().map(|(key, _)| key.as_str()).collect();
            format!(
                "it has no property {key:?}; leave --region-key out, or give one of: {:.200}",
                keys.join(", ")
            )
        })?),
        None => {
            let named = properties()
                .filter(|(key, _)| key.eq_ignore_ascii_case("name"))
                .map(|(_, value)| value);
            named
                .chain([&feature["id"], &feature["properties"]["id"]])
                .find(|value| !value.is_null())
        }
    };
    Ok(value
        .filter(|value| !value.is_null())
        .map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into)))
}

fn polygons(geometry: &Value) -> Result<Vec<Polygon>> {
    match geometry["type"].as_str() {
        Some("Polygon") => polygon(&geometry["coordinates"]).map(wrapped),
        Some("MultiPolygon") => {
            let parts =
                list(&geometry["coordinates"])?.iter().map(|rings| polygon(rings).map(wrapped));
            Ok(parts.collect::<Result<Vec<_>>>()?.concat())
        }
        // Such as a boundary's centre and label.
        Some("Point" | "MultiPoint" | "LineString" | "MultiLineString") => Ok(Vec::new()),
        None if geometry.is_null() => Ok(Vec::new()),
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
        (Some(x), Some(y)) if x.abs() <= MAX_LONGITUDE && y.abs() <= 90.001 => Ok(Coord { x, y }),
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
