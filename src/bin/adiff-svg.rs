//! An adiff to a picture.

use osm_adiff::{cli, picture};

const HELP: &str = "\
Usage: adiff-svg [ADIFF...]

Draw a changeset before and after, as a self-contained SVG on stdout.

The maps are framed on the edits. Up to 40 tag changes are listed below them.
ADIFF is held in memory.

Example:
  adiff-svg 160415129.adiff > 160415129.svg
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| picture::run_all(&args.inputs()?))
}
