//! Osmosis's polygon files (`.poly`): a name, then sections of `LON LAT` lines, each closed by
//! `END`, and a last `END`. A section whose name starts with `!` is cut out of those before it.
//! Several files may follow each other.

use anyhow::{Context, Result, bail, ensure};
use geo::{BooleanOps, BoundingRect, Coord, Intersects, LineString, Polygon};

use crate::base::geometry::union;
use crate::base::geometry::world::{MAX_LONGITUDE, wrapped};

/// Each file's name line and its polygons. Errors start with the line number.
pub fn parse(text: &str) -> Result<Vec<(String, Vec<Polygon>)>> {
    let text = text.replace('\u{feff}', "").replace("\r\n", "\n");
    let all = Vec::from_iter((1..).zip(text.split(['\n', '\r']).map(str::trim)));
    let mut lines = &all[..];
    let mut areas = Vec::new();
    loop {
        // The first name may be an empty line.
        let blank = lines.iter().take_while(|(_, line)| line.is_empty()).count();
        let is_unnamed =
            blank > 0 && lines.get(blank + 1).is_some_and(|(_, line)| corner(line).is_ok());
        let (name, rest) = lines[blank - usize::from(is_unnamed)..]
            .split_first()
            .context("1: it is empty; give a polygon")?;
        lines = rest;
        areas.push((name.1.to_owned(), area(&mut lines, text.lines().count())?));
        if !lines.iter().any(|(_, line)| corner(line).is_ok()) {
            return Ok(areas);
        }
    }
}

fn area(lines: &mut &[(usize, &str)], line_count: usize) -> Result<Vec<Polygon>> {
    let mut next = || {
        let line = std::iter::from_fn(|| lines.split_off_first().copied())
            .find(|(_, line)| !line.is_empty());
        line.with_context(|| {
            format!("{line_count}: it ends before its last END; get the file again, or if it is no .poly, give GeoJSON")
        })
    };
    // Each outer section with the number of holes before it.
    let mut outers = Vec::new();
    let mut holes = Vec::new();
    loop {
        let (start, section) = next()?;
        if section.eq_ignore_ascii_case("END") {
            let cut = |(outer, earlier): (Polygon, usize)| without(outer, &holes[earlier..]);
            let polygons = Vec::from_iter(outers.into_iter().flat_map(cut));
            ensure!(!polygons.is_empty(), "{start}: it has no area; give at least one polygon");
            return Ok(polygons);
        }
        let mut corners = Vec::new();
        while let (number, line) = next()?
            && !line.eq_ignore_ascii_case("END")
        {
            corners.push(corner(line).with_context(|| number.to_string())?);
        }
        ensure!(corners.len() >= 3, "{start}: a section has fewer than three corners; mend it");
        for polygon in wrapped(Polygon::new(LineString(corners), Vec::new())) {
            if section.starts_with('!') {
                holes.extend(polygon.bounding_rect().map(|bounds| (bounds, polygon)));
            } else {
                outers.push((polygon, holes.len()));
            }
        }
    }
}

fn without(outer: Polygon, holes: &[(geo::Rect, Polygon)]) -> Vec<Polygon> {
    let around = outer.bounding_rect();
    let near =
        holes.iter().filter(|(bounds, _)| around.is_some_and(|around| around.intersects(bounds)));
    match Vec::from_iter(near.map(|(_, hole)| hole.clone())) {
        near if near.is_empty() => vec![outer],
        near => outer.difference(&union(&near)).0,
    }
}

fn corner(line: &str) -> Result<Coord> {
    match line.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>().as_deref() {
        Ok(&[x, y]) if x.abs() <= MAX_LONGITUDE && y.abs() <= 90.001 => Ok(Coord { x, y }),
        _ => bail!(
            "{line:.60?} is not a longitude and a latitude; give GeoJSON, or .poly with decimal points"
        ),
    }
}
