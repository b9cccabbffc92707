//! Aggregates a history or adiffs by time, type, tag and region.
//!
//! A view turns the input into items, the grouping gives each item its keys, the reducers fold
//! each group, and the output writes the table. Each knows only the one before it.

mod group;
mod item;
mod output;
mod reduce;
mod table;
mod times;
mod view;

use std::path::PathBuf;

use anyhow::Result;

pub use self::group::Grouping;
pub use self::reduce::Reducer;
use self::table::Table;
pub use self::times::Times;
use self::view::{Query, Source};
use super::area::Area;
pub use super::area::Bbox;
pub use super::filter::Filter;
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
    let area =
        Area::new(options.bbox, options.area.clone())?.map(|area| area.region()).transpose()?;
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
