//! A history or adiffs to a table of figures.

use osm_adiff::cli;
use osm_adiff::history::aggregate::{self, Format};

const HELP: &str = "\
Usage: osm-aggregate [HISTORY | ADIFF...] [OPTIONS]

Count and measure objects, or changes to them, by time, type, tag and region.

HISTORY is a full-history file, sorted by type, id and version. It is read two
or three times, so a pipe is first copied to TMPDIR. The members that the
question needs wait there too, about 40 bytes for each version.

Options:
  --view VIEW       snapshot (default for a history) or contribution
  --time TIMES      TIME, TIME,TIME..., START/END or START/END/PERIOD
  --filter FILTER   In the ohsome filter language
  --bbox W,S,E,N    Clip to a box
  --area FILE       Clip to the polygons of a GeoJSON or .poly file
  --by KEY          Group by timestamp, type, id, tag:KEY, user, user-name,
                    changeset, hashtag, editor, contribution, region:FILE,
                    grid:DEGREES or filter:NAME=FILTER; repeatable. All filters
                    share a column. KEY=A,B also gives A and B a row when they
                    are empty
  --changesets FILE The planet's dump of changesets, a file of their feed, our
                    summaries, or a folder of those; repeatable
  --region-key KEY  The property that names a region (default: name)
  --reduce HOW      count (default); sum:V, density:V, average:V, min:V, max:V,
                    median:V, quantile:V,Q or weighted-average:V,V where V is
                    length, area, perimeter, one of those with -change, count,
                    age, version or tag:KEY; share:V,FILTER where V is count,
                    length, area or perimeter; uniq:A, count-uniq:A or collect:A
                    where A is id, user, user-name, changeset, editor or
                    tag:KEY; repeatable
  --no-empty        Leave out the rows that no item went into
  --format FORMAT   csv (default), json, geojson of regions or cells, or svg: a
                    chart by timestamp, or a shaded map
  --nest            JSON with one level of objects for each --by
  --items           No table, but each item as a GeoJSON feature on a line, or
                    with --format parquet as a row of GeoParquet

Example:
  osm-aggregate andorra.osh.pbf --time 2014/2017/P1Y --filter 'building=*' --by timestamp
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let mut options = aggregate::Options {
            view: args.value("--view")?,
            times: args.value("--time")?,
            filter: args.value("--filter")?.unwrap_or_default(),
            bbox: args.value("--bbox")?,
            area: args.value("--area")?,
            by: args.values("--by")?,
            region_key: args.value("--region-key")?,
            changesets: args.values("--changesets")?,
            no_empty: args.flag("--no-empty"),
            reducers: args.values("--reduce")?,
            ..Default::default()
        };
        options.format = match (args.value("--format")?, args.flag("--nest"), args.flag("--items"))
        {
            (Some(Format::Parquet), false, true) => Format::Parquet,
            (Some(Format::Parquet), ..) => {
                return Err(cli::usage("--format parquet needs --items, and takes no --nest"));
            }
            (format, false, false) => format.unwrap_or_default(),
            (None | Some(Format::Json), true, false) => Format::NestedJson,
            (None | Some(Format::GeoJson), false, true) => Format::Items,
            (_, _, true) => {
                return Err(cli::usage(
                    "--items is GeoJSON or --format parquet, and takes no --nest",
                ));
            }
            _ => return Err(cli::usage("--nest is a form of --format json")),
        };
        aggregate::run(&cli::adiffs(args.operands()?)?, &options)
    })
}
