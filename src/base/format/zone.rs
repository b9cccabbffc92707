//! A zone as one GeoJSON feature with the property `margin_metres`, as the database and the stage
//! record it.

use anyhow::{Context, Result};
use geo::LineString;
use serde_json::{Value, json};

use super::regions::parse_geojson;
use crate::base::geometry::Zone;

pub fn to_text(zone: &Zone) -> String {
    let ring =
        |ring: &LineString| ring.coords().map(|point| json!([point.x, point.y])).collect::<Value>();
    let polygons = zone.area.polygons().iter().map(|polygon| {
        [polygon.exterior()].into_iter().chain(polygon.interiors()).map(ring).collect::<Value>()
    });
    let geometry = json!({"type": "MultiPolygon", "coordinates": polygons.collect::<Value>()});
    json!({"type": "Feature", "properties": {"margin_metres": zone.margin_metres}, "geometry": geometry}).to_string()
}

pub fn parse(text: &str) -> Result<Zone> {
    let (margin, polygons) =
        parse_geojson(text, Some("margin_metres"))?.pop().context("it has no zone")?;
    Ok(Zone::new(polygons, margin.parse()?))
}
