//! Aggregates a history or adiffs by time, type, tag and region.
//!
//! A view turns the input into items, the grouping gives each item its keys, the reducers fold
//! each group, and the output writes the table. Each knows only the one before it.

mod filter;
mod group;
mod item;
mod output;
mod reduce;
mod table;
mod times;
mod view;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

pub use self::filter::Filter;
pub use self::group::Grouping;
pub use self::reduce::Reducer;
use self::table::Table;
pub use self::times::Times;
use self::view::{Query, Source};
use crate::format::geojson::read_regions;
use crate::geometry::Region;
use crate::sys::choice::choice;

/// What one item is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum View {
    /// An object at a timestamp.
    Snapshot,
    /// A change to an object.
    Contribution,
}
choice!(View { "snapshot" => View::Snapshot, "contribution" => View::Contribution });

/// How to write the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// With a header.
    #[default]
    Csv,
    /// An array with an object for each row.
    Json,
    /// An object for each grouping.
    NestedJson,
    /// A time-series chart.
    Svg,
}
choice!(Format { "csv" => Format::Csv, "json" => Format::Json, "svg" => Format::Svg });

/// A box in degrees, parsed from `WEST,SOUTH,EAST,NORTH`.
#[derive(Clone, Copy, Debug)]
pub struct Bbox(geo::Rect);

impl std::str::FromStr for Bbox {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Bbox> {
        let numbers: Result<Vec<f64>, _> =
            text.split(',').map(|number| number.trim().parse()).collect();
        match numbers.as_deref() {
            Ok(&[west, south, east, north])
                if -180.0 <= west
                    && west < east
                    && east <= 180.0
                    && -90.0 <= south
                    && south < north
                    && north <= 90.0 =>
            {
                Ok(Bbox(geo::Rect::new((west, south), (east, north))))
            }
            _ => bail!(
                "give WEST,SOUTH,EAST,NORTH in degrees, with west below east and south below north"
            ),
        }
    }
}

/// The question. `docs/aggregate.md` explains each part.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// By default snapshots of a history, and contributions of adiffs.
    pub view: Option<View>,
    /// By default the latest snapshot, or all contributions.
    pub times: Option<Times>,
    /// Which objects count.
    pub filter: Filter,
    /// The area of interest, as a box.
    pub bbox: Option<Bbox>,
    /// The area of interest, as a GeoJSON file.
    pub area: Option<PathBuf>,
    /// The key columns.
    pub by: Vec<Grouping>,
    /// The result columns; by default the count.
    pub reducers: Vec<Reducer>,
    /// The form of the output.
    pub format: Format,
}

/// A question that cannot be asked of any data.
fn refuse<T>(message: &str) -> Result<T> {
    Err(crate::sys::usage::usage(message))
}

/// Answers the question for one history file or any number of adiffs, on stdout.
pub fn run(inputs: &[PathBuf], options: &Options) -> Result<()> {
    if options.format == Format::Svg && !options.by.iter().any(Grouping::is_timestamp) {
        return refuse("a chart needs --by timestamp");
    }
    let area = area_of_interest(options.bbox, options.area.as_deref())?;
    let mut source = Source::open(inputs)?;
    let view = match (options.view, source.is_history()) {
        (Some(View::Snapshot), false) => {
            return refuse("adiffs hold only changes; use --view contribution");
        }
        (Some(view), _) => view,
        (None, true) => View::Snapshot,
        (None, false) => View::Contribution,
    };
    let of_changes = options.filter.needs_contributions()
        || options.by.iter().any(Grouping::needs_contributions);
    if view == View::Snapshot
        && (of_changes || options.reducers.iter().any(Reducer::needs_contributions))
    {
        return refuse(
            "changeset:, contributor:, --by contribution and -change values need --view contribution",
        );
    }
    let times = times::resolve(options.times.as_ref(), view, || source.time_range())?;
    let mut table = Table::new(&options.by, &options.reducers, view, &times)?;
    let query = Query { view, times: &times, filter: &options.filter, area: area.as_ref() };
    source.read(&query, &mut |item| table.add(item))?;
    output::write(&table.finish()?, options.format)
}

fn area_of_interest(bbox: Option<Bbox>, file: Option<&Path>) -> Result<Option<Region>> {
    Ok(match (bbox, file) {
        (Some(_), Some(_)) => return refuse("give one of --bbox and --area"),
        (Some(Bbox(rectangle)), None) => Some(Region::new(vec![rectangle.to_polygon()])),
        (None, Some(path)) => Some(Region::new(
            read_regions(path)?.into_iter().flat_map(|(_, polygons)| polygons).collect(),
        )),
        (None, None) => None,
    })
}
