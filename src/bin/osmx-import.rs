//! A snapshot to a new database.

use osm_adiff::cli;
use osm_adiff::database::import;

const HELP: &str = "\
Usage: osmx-import [INPUT] DB [OPTIONS]

Make a database from a snapshot, by default in OSMExpress's layout.

INPUT is PBF or OSM XML, sorted by type and id. It is streamed, and DB
appears only when it is whole. The sorts need about 16 bytes of disk beside
DB for each node and each way node, and far less with --packed.

Options:
  --memory MIB       Memory for sorting (default 1024); decoding takes
                     some 30 MiB more
  --packed           Use the packed layout: far smaller, with node metadata,
                     and for these tools only
  --express          Use OSMExpress's layout. For make, whose default is --packed
  --node-metadata    Keep who last touched each untagged node
  --sequence N       The last sequence that INPUT holds, in place of its header's
  --timestamp TIME   The time of INPUT, in place of its header's
  --area FILE        Keep only the zone of a GeoJSON or .poly file
  --bbox W,S,E,N     Or of a box
  --margin METRES    Around the area (default 1000)

Example:
  osmx-import planet.osm.pbf planet.osmx
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let options = import::Options::from_args(&mut args)?;
        let [input, database] = args.named(["[INPUT]", "DB"])?;
        import::run(&input, &database, &options)
    })
}
