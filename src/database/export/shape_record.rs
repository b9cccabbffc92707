//! Lines and polygons as a Shapefile record in base64, or as WKT.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::base::format::number::push_short_degrees;
use crate::base::geometry::Polygon;
use crate::base::model::{Bounds, Location};

const POLYLINE: u32 = 3;
const POLYGON: u32 = 5;

pub fn push_line_record(out: &mut Vec<u8>, line: &[Location]) {
    push_record(out, POLYLINE, &[line.len()], line.iter().copied());
}

/// Shapefile wants its shells clockwise, the reverse of ours.
pub fn push_polygon_record(out: &mut Vec<u8>, polygons: &[Polygon]) {
    let lengths: Vec<usize> = polygons.iter().flatten().map(Vec::len).collect();
    push_record(
        out,
        POLYGON,
        &lengths,
        polygons.iter().flatten().flat_map(|ring| ring.iter().rev().copied()),
    );
}

fn push_record(
    out: &mut Vec<u8>,
    kind: u32,
    lengths: &[usize],
    points: impl Iterator<Item = Location> + Clone,
) {
    let count: usize = lengths.iter().sum();
    let mut record = Vec::with_capacity(44 + 4 * lengths.len() + 16 * count);
    let push_point = |record: &mut Vec<u8>, point: Location| {
        record.extend_from_slice(point.degrees().map(f64::to_le_bytes).as_flattened());
    };
    record.extend(kind.to_le_bytes());
    let Some(Bounds { min, max }) = Bounds::around(points.clone()) else { return };
    push_point(&mut record, min);
    push_point(&mut record, max);
    let starts =
        lengths.iter().scan(0, |start, length| Some(std::mem::replace(start, *start + length)));
    for number in [lengths.len(), count].into_iter().chain(starts) {
        record.extend((number as u32).to_le_bytes());
    }
    points.for_each(|point| push_point(&mut record, point));
    out.extend_from_slice(BASE64_STANDARD.encode(record).as_bytes());
}

pub fn push_line_wkt(out: &mut Vec<u8>, line: &[Location]) {
    out.extend_from_slice(b"LINESTRING");
    push_points(out, line);
}

/// Always a MULTIPOLYGON, so that a column has one type.
pub fn push_polygon_wkt(out: &mut Vec<u8>, polygons: &[Polygon]) {
    out.extend_from_slice(b"MULTIPOLYGON");
    push_list(out, polygons, |out, rings| {
        push_list(out, rings, |out, ring| push_points(out, ring))
    });
}

fn push_points(out: &mut Vec<u8>, points: &[Location]) {
    push_list(out, points, |out, point| {
        push_short_degrees(out, point.lon);
        out.push(b' ');
        push_short_degrees(out, point.lat);
    });
}

fn push_list<T>(out: &mut Vec<u8>, items: &[T], push_item: impl Fn(&mut Vec<u8>, &T)) {
    for (index, item) in items.iter().enumerate() {
        out.push(if index == 0 { b'(' } else { b',' });
        push_item(out, item);
    }
    out.push(b')');
}
