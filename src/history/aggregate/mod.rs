//! Aggregates a history or adiffs by time, type, tag and region.
//!
//! A view turns the input into items, the grouping gives each item its keys, the reducers fold
//! each group, and the output writes the table. Each knows only the one before it.
//!
//! Memory holds the table, the regions, a few decoded blocks of input, the largest element with all versions
//! of its members, up to two bits for each id, and every value of a quantile, `uniq` or `collect`. TMPDIR
//! holds the members that the question can match, at about 40 bytes for each version.

mod changesets;
mod columns;
mod group;
mod item;
mod output;
mod quantity;
mod reduce;
mod tally;
mod times;
mod view;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

use self::changesets::Changesets;
use self::columns::{Column, Columns};
use self::group::Datum;
pub use self::group::Grouping;
use self::item::Item;
pub use self::reduce::Reducer;
use self::tally::{Samples, Tally};
pub use self::times::Times;
use self::view::{Batch, Scope, Source};
pub use crate::base::expression::Filter;
use crate::base::format::geojson::Numbering;
use crate::base::model::Time;
use crate::base::sys::choice::choice;
use crate::base::sys::log::note;
use crate::base::sys::output::Output;
use crate::database::area::Area;
pub use crate::database::area::Bbox;

const MAX_ROWS: usize = 5_000_000;

/// What one item is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// An object at a timestamp.
    Snapshot,
    /// A change to an object.
    Contribution,
}
choice!(View { "snapshot" => View::Snapshot, "contribution" => View::Contribution });

/// How to write the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// With a header.
    #[default]
    Csv,
    /// An array with an object for each row.
    Json,
    /// An object for each grouping.
    NestedJson,
    /// A time-series chart, or a shaded map of regions or cells.
    Svg,
    /// A feature for each row, with its region or cell.
    GeoJson,
    /// No table, but a GeoJSON feature for each item, one to a line.
    Items,
    /// No table, but a row of GeoParquet for each item.
    Parquet,
}
choice!(Format { "csv" => Format::Csv, "json" => Format::Json, "geojson" => Format::GeoJson, "svg" => Format::Svg, "parquet" => Format::Parquet });

/// The question. `docs/aggregate.md` explains each field.
#[derive(Debug, Default)]
pub struct Options {
    /// By default snapshots of a history, and contributions of adiffs.
    pub view: Option<View>,
    /// By default the latest snapshot, or all contributions.
    pub times: Option<Times>,
    /// Which objects count.
    pub filter: Filter,
    /// The area of interest, as a box.
    pub bbox: Option<Bbox>,
    /// The area of interest, as a GeoJSON or `.poly` file.
    pub area: Option<PathBuf>,
    /// The key columns.
    pub by: Vec<Grouping>,
    /// The property that names a region.
    pub region_key: Option<String>,
    /// Leave out the rows that no item went into.
    pub no_empty: bool,
    /// The result columns; by default the count.
    pub reducers: Vec<Reducer>,
    /// Files or folders with the changesets' metadata.
    pub changesets: Vec<PathBuf>,
    /// The form of the output.
    pub format: Format,
}

/// A question that cannot be asked of any data.
fn refuse<T>(message: &str) -> Result<T> {
    Err(crate::base::sys::usage::usage(message))
}

impl Options {
    fn has_grouping(&self, test: fn(&Grouping) -> bool) -> bool {
        self.by.iter().any(test)
    }

    fn check(&self) -> Result<()> {
        let by_place = self.has_grouping(Grouping::is_place);
        let has_place = by_place || self.bbox.is_some() || self.area.is_some();
        let needs_metadata = self.filter.needs_metadata()
            || self.has_grouping(Grouping::needs_metadata)
            || self.reducers.iter().any(Reducer::needs_metadata);
        refuse(match self.format {
            Format::Parquet if !cfg!(feature = "parquet") => crate::base::format::NO_PARQUET,
            _ if needs_metadata && self.changesets.is_empty() => {
                "hashtags and editors need --changesets FILE"
            }
            Format::Svg if !by_place && !self.has_grouping(Grouping::is_timestamp) => {
                "a chart needs --by timestamp, and a map --by region:FILE or --by grid:DEGREES"
            }
            Format::Svg if self.reducers.iter().any(Reducer::is_list) => {
                "a picture cannot show uniq or collect; use count-uniq"
            }
            Format::GeoJson if !by_place => {
                "--format geojson needs --by region:FILE or --by grid:DEGREES; for the objects, use --items"
            }
            Format::Items | Format::Parquet if !self.reducers.is_empty() => {
                "--items makes no table, so leave out --reduce"
            }
            _ if !has_place && self.reducers.iter().any(Reducer::is_density) => {
                "a density needs --bbox, --area, --by region:FILE or --by grid:DEGREES"
            }
            _ if self.region_key.is_some() && !by_place => "--region-key needs --by region:FILE",
            _ => return Ok(()),
        })
    }

    fn view(&self, is_history: bool) -> Result<View> {
        let of_changes = self.filter.needs_contributions()
            || self.has_grouping(Grouping::needs_contributions)
            || self.reducers.iter().any(Reducer::needs_contributions);
        match (self.view, is_history) {
            (Some(View::Contribution), _) | (None, false) => Ok(View::Contribution),
            (_, false) => refuse("adiffs hold only changes; use --view contribution"),
            _ if of_changes => refuse(
                "changeset:, contributor:, hashtag:, editor:, contribution:, --by contribution and -change values need --view contribution",
            ),
            _ => Ok(View::Snapshot),
        }
    }
}

/// Answers the question for one history file or any number of adiffs, on stdout.
pub fn run(inputs: &[PathBuf], options: &Options) -> Result<()> {
    options.check()?;
    let mut output = match options.format {
        Format::Parquet => Output::binary_stdout("Parquet")?,
        _ => Output::stdout(false)?,
    };
    let area =
        Area::new(options.bbox, options.area.clone())?.map(|area| area.region()).transpose()?;
    let columns = Columns::new(&options.by, options.region_key.as_deref())?;
    let changesets = &Changesets::default();
    let scope = Scope { filter: &options.filter, area: area.as_ref(), changesets };
    let mut source = Source::open(inputs, scope)?;
    let view = options.view(source.is_history())?;
    let times = times::resolve(options.times.as_ref(), view, || source.time_range())?;
    let question = Question { columns: &columns, view, times: &times };
    if !options.changesets.is_empty() {
        changesets.load(&options.changesets, source.changesets(view, &times)?)?;
    }
    #[cfg(feature = "parquet")]
    if options.format == Format::Parquet {
        source.link_changes()?;
        return output::write_parquet(&question, source, output);
    }
    if options.format == Format::Items {
        source.link_changes()?;
        let push = |text: &mut Vec<u8>, keys: &[Datum], item: &Item| {
            output::push_item(text, &columns, &times, keys, item)
        };
        let mut numbering = Numbering::default();
        let mut buffer = Vec::new();
        question.ask(source, push, |text| {
            let features = text.split_inclusive(|byte| *byte == b'\n');
            features.for_each(|feature| numbering.push(&mut buffer, feature));
            output.drain_if_full(&mut buffer)
        })?;
        return output.finish(&buffer);
    }

    if view == View::Snapshot && times.len() > 1 && !options.has_grouping(Grouping::is_timestamp) {
        note!(
            "warning: each row sums {} snapshots, so an object counts that often; add --by timestamp",
            times.len()
        );
    }
    let reducers =
        if options.reducers.is_empty() { &[Reducer::count()] } else { &options.reducers[..] };
    // The last timestamp only closes the last interval.
    let slots = &times[..times.len() - usize::from(view == View::Contribution)];
    let mut tally = Tally::new(&columns, reducers, area.as_ref(), slots, !options.no_empty)?;
    let sample = |samples: &mut Samples, keys: &[Datum], item: &Item| {
        samples.take(keys, item, reducers);
        Ok(())
    };
    question.ask(source, sample, |samples| tally.add(samples))?;
    output::write(&tally.finish(), options.format, &columns, area.as_ref())
}

struct Question<'a> {
    columns: &'a Columns,
    view: View,
    times: &'a [Time],
}

impl Question<'_> {
    /// Workers `gather` the items with their keys into batches, which `sink` gets in order.
    fn ask<B: Batch>(
        &self,
        source: Source,
        gather: impl Fn(&mut B, &[Datum], &Item) -> Result<()> + Sync,
        sink: impl FnMut(B) -> Result<()> + Send,
    ) -> Result<()> {
        let any_item = AtomicBool::new(false);
        let any_key = AtomicBool::new(false);
        let classify = |batch: &mut B, item: &Item| {
            any_item.store(true, Relaxed);
            self.columns.classify(item, &mut |keys, item| {
                any_key.store(true, Relaxed);
                gather(batch, keys, item)
            })
        };
        source.read(self.view, self.times, classify, sink)?;
        let by_region = self.columns.all.iter().any(|column| matches!(column, Column::Regions(..)));
        if by_region && any_item.into_inner() && !any_key.into_inner() {
            note!("warning: no region got an item; check that longitude comes before latitude");
        }
        Ok(())
    }
}
