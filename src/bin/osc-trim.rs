//! A change file to what one zone needs.

use osm_adiff::cli;
use osm_adiff::database::area::Area;
use osm_adiff::database::trim;

const HELP: &str = "\
Usage: osc-trim DB [OSC] (--area FILE | --bbox W,S,E,N) [OPTIONS]

Write those edits of a change file that concern a database of one zone.

The zone is the area and its margin. Every version of an element is kept if DB
has the element, if it is in the zone or crosses it, or if it is a node of a
kept way. OSC is streamed, and DB is only read.

Options:
  --area FILE        The area, as a GeoJSON or .poly file
  --bbox W,S,E,N     Or as a box
  --margin METRES    Around the area (default 1000)
  --nearby FILE      Remember there, for a day, the nodes within 100 km that are
                     not kept, in case a later file makes a way of them
  --after TIME       Count that day back from TIME (default: the time of DB)
  --or-nothing       Write nothing if nothing is kept

Example:
  osc-trim town.osmx 815.osc.gz --area town.poly > town.osc
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let area = Area::with_margin_from_args(&mut args)?;
        let options = trim::Options {
            nearby: args.value("--nearby")?,
            after: args.value("--after")?,
            or_nothing: args.flag("--or-nothing"),
        };
        let [database, change] = args.named(["DB", "[OSC]"])?;
        let area = area.ok_or_else(|| cli::usage("expected --area or --bbox"))?;
        trim::run(&database, &change, &area, &options)
    })
}
