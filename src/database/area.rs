//! An area of interest, as the command line names it.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use geo::Polygon;

use super::osmx::Database;
use crate::base::format::regions::read_regions;
use crate::base::format::zone;
use crate::base::geometry::{Region, Zone};
use crate::base::sys::args::Args;
use crate::base::sys::usage::usage;

/// A box in degrees, parsed from `WEST,SOUTH,EAST,NORTH`.
#[derive(Clone, Copy, Debug)]
pub struct Bbox(geo::Rect);

impl FromStr for Bbox {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Bbox> {
        let numbers: Result<Vec<f64>, _> =
            text.split(',').map(|number| number.trim().parse()).collect();
        let is_span =
            |low: f64, high: f64, limit: f64| -limit <= low && low < high && high <= limit;
        // A web map repeats the world.
        let numbers = numbers.map(|mut numbers| {
            if let [west, _, east, _] = &mut numbers[..]
                && west.abs().max(east.abs()) <= 1260.0
            {
                let shift = 360.0 * (west.midpoint(*east) / 360.0).round();
                *west -= shift;
                *east -= shift;
            }
            numbers
        });
        match numbers.as_deref() {
            Ok(&[west, south, east, north])
                if is_span(west, east, 180.0) && is_span(south, north, 90.0) =>
            {
                Ok(Bbox(geo::Rect::new((west, south), (east, north))))
            }
            _ => bail!(
                "give WEST,SOUTH,EAST,NORTH in degrees, with west below east and south below north"
            ),
        }
    }
}

/// A box or a file, with the margin that widens it to a zone.
#[derive(Clone, Debug)]
pub struct Area {
    outline: Outline,
    /// In metres; 1,000 unless it is set.
    pub margin_metres: u32,
}

#[derive(Clone, Debug)]
enum Outline {
    Bbox(Bbox),
    File(PathBuf),
}

impl Area {
    /// From a box, or from a GeoJSON or `.poly` file; None if neither is given.
    pub fn new(bbox: Option<Bbox>, file: Option<PathBuf>) -> Result<Option<Area>> {
        let outline = match (bbox, file) {
            (Some(_), Some(_)) => return Err(usage("give one of --bbox and --area")),
            (bbox, file) => bbox.map(Outline::Bbox).or(file.map(Outline::File)),
        };
        Ok(outline.map(|outline| Area { outline, margin_metres: 1000 }))
    }

    /// From a setting, which may be either.
    pub fn box_or_file(text: &str, margin_metres: u32) -> Result<Area> {
        let outline = if Area::is_box(text) {
            Outline::Bbox(text.parse()?)
        } else {
            Outline::File(text.into())
        };
        Ok(Area { outline, margin_metres })
    }

    pub fn is_box(text: &str) -> bool {
        text.chars().all(|letter| "+-0123456789., ".contains(letter)) && !Path::new(text).exists()
    }

    pub fn file(&self) -> Option<&PathBuf> {
        match &self.outline {
            Outline::File(path) => Some(path),
            Outline::Bbox(_) => None,
        }
    }

    /// Takes `--area` or `--bbox`.
    pub fn from_args(args: &mut Args) -> Result<Option<Area>> {
        Area::new(args.value("--bbox")?, args.value("--area")?)
    }

    /// The same, and `--margin`.
    pub fn with_margin_from_args(args: &mut Args) -> Result<Option<Area>> {
        match (Area::from_args(args)?, args.value("--margin")?) {
            (None, Some(_)) => Err(usage("--margin needs --area or --bbox")),
            (Some(area), Some(margin_metres)) => Ok(Some(Area { margin_metres, ..area })),
            (area, None) => Ok(area),
        }
    }

    fn polygons(&self) -> Result<Vec<Polygon>> {
        Ok(match &self.outline {
            Outline::Bbox(Bbox(rectangle)) => vec![rectangle.to_polygon()],
            Outline::File(path) if Database::is_at(path) => {
                let text = Database::open(path)?.snapshot()?.zone()?;
                let text = text.with_context(|| {
                    format!("{}: is kept for no area; give a GeoJSON file", path.display())
                })?;
                zone::parse(&text)?.area.polygons().0.clone()
            }
            Outline::File(path) => {
                read_regions(path, None)?.into_iter().flat_map(|(_, polygons)| polygons).collect()
            }
        })
    }

    pub(crate) fn region(&self) -> Result<Region> {
        self.polygons().map(Region::new)
    }

    pub(crate) fn zone(&self) -> Result<Zone> {
        Ok(Zone::new(self.polygons()?, self.margin_metres))
    }
}
