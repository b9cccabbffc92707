//! An adiff to GeoJSON.

use osm_adiff::changes::to_geojson;
use osm_adiff::cli;

const HELP: &str = "\
Usage: adiff-geojson [ADIFF...] [OPTIONS]

Write each side of each action as a GeoJSON feature, one to a line.

Areas and multipolygons become polygons. The new side of a deletion has no
geometry. Each ADIFF is streamed.

Options:
  --collection   Write one FeatureCollection

Example:
  adiff-geojson 160415129.adiff | jq 'select(.properties.action == \"delete\")'
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let collection = args.flag("--collection");
        to_geojson::run(&cli::adiffs(args.operands()?)?, collection)
    })
}
