//! Osmosis's polygon files (`.poly`): a name, then sections of `LON LAT` lines, each closed by
//! `END`, and a last `END`. A section whose name starts with `!` is cut out of those before it.

use anyhow::{Context, Result, bail, ensure};
use geo::{BooleanOps, Coord, LineString, MultiPolygon, Polygon};

/// The file's name line and its polygons. Errors start with the line number.
pub fn parse(text: &str) -> Result<(String, Vec<Polygon>)> {
    let mut lines = (1..).zip(text.lines().map(str::trim));
    let name = lines.next().map_or("", |(_, name)| name).to_owned();
    let mut lines = lines.filter(|(_, line)| !line.is_empty());
    let mut next = || {
        lines.next().with_context(|| {
            format!("{}: it ends before its last END; get the file again", text.lines().count())
        })
    };
    let mut area = MultiPolygon::empty();
    loop {
        let (start, section) = next()?;
        if section.eq_ignore_ascii_case("END") {
            ensure!(!area.0.is_empty(), "{start}: it has no area; give at least one polygon");
            return Ok((name, area.0));
        }
        let mut corners = Vec::new();
        while let (number, line) = next()?
            && !line.eq_ignore_ascii_case("END")
        {
            corners.push(corner(line).with_context(|| number.to_string())?);
        }
        ensure!(corners.len() >= 3, "{start}: a section has fewer than three corners; mend it");
        let polygon = Polygon::new(LineString(corners), Vec::new());
        if section.starts_with('!') {
            area = area.difference(&polygon);
        } else {
            area.0.push(polygon);
        }
    }
}

fn corner(line: &str) -> Result<Coord> {
    match line.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>().as_deref() {
        Ok(&[x, y]) if x.abs() <= 180.001 && y.abs() <= 90.001 => Ok(Coord { x, y }),
        _ => bail!(
            "{line:.60?} is not a longitude and a latitude; give GeoJSON, or .poly with decimal points"
        ),
    }
}
