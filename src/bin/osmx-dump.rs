//! The database to a snapshot.

use osm_adiff::cli;
use osm_adiff::database::area::Area;
use osm_adiff::database::dump;

const HELP: &str = "\
Usage: osmx-dump DB [OPTIONS]

Write a database of either layout, or an area of it, to stdout as a sorted PBF.

It shows one state, while updates go on, and its header has that state's
sequence and time. Untagged nodes have an author only if DB keeps it. An area
has the nodes in it, their ways and relations, and all that completes those
ways and multipolygons, as with osmium extract -s smart.

Options:
  --bbox W,S,E,N  Only this box
  --area FILE     Only the polygons of a GeoJSON or .poly file

Example:
  osmx-dump db.osmx | osmx-import --packed packed.osmx
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let area = Area::from_args(&mut args)?;
        let [database] = args.named(["DB"])?;
        dump::run(&database, area.as_ref())
    })
}
