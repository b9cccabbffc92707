//! A history or adiffs to a table of figures.

use osm_adiff::aggregate::{self, Format};
use osm_adiff::cli;

const HELP: &str = "\
Usage: osm-aggregate [HISTORY | ADIFF...] [OPTIONS]

Count and measure objects, or changes to them, by time, type, tag and region.

HISTORY is a full-history file, sorted by type, id and version. It is read in
one pass, or two if --time leaves an end open. Its nodes and ways wait in
TMPDIR, about 40 bytes for each version.

Options:
  --view VIEW       snapshot (default for a history) or contribution
  --time TIMES      TIME, TIME,TIME..., START/END or START/END/PERIOD
  --filter FILTER   In the ohsome filter language
  --bbox W,S,E,N    Clip to a box
  --area FILE       Clip to the polygons of a GeoJSON file
  --by KEY          Group by timestamp, type, id, tag:KEY, user, user-name,
                    changeset, contribution or region:FILE; repeatable.
                    KEY=A,B also gives A and B a row when they are empty
  --reduce HOW      count (default); sum:V, average:V, median:V, quantile:V,Q
                    or weighted-average:V,V where V is length, area, perimeter,
                    one of those with -change, or tag:KEY; uniq:A, count-uniq:A
                    or collect:A where A is id, user, user-name, changeset or
                    tag:KEY; repeatable
  --format FORMAT   csv (default), json or svg
  --nest            JSON with one level of objects for each --by

Example:
  osm-aggregate andorra.osh.pbf --time 2014/2017/P1Y --filter 'building=*' --by timestamp
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let mut options = aggregate::Options::default();
        options.view = args.value("--view")?;
        options.times = args.value("--time")?;
        options.filter = args.value("--filter")?.unwrap_or_default();
        options.bbox = args.value("--bbox")?;
        options.area = args.value("--area")?;
        options.by = args.values("--by")?;
        options.reducers = args.values("--reduce")?;
        options.format = match (args.value("--format")?, args.flag("--nest")) {
            (None | Some(Format::Json), true) => Format::NestedJson,
            (Some(_), true) => return Err(cli::usage("--nest is a form of --format json")),
            (format, false) => format.unwrap_or_default(),
        };
        aggregate::run(&args.inputs()?, &options)
    })
}
