//! An adiff to a picture.

use osm_adiff::changes::picture;
use osm_adiff::cli;

const HELP: &str = "\
Usage: adiff-svg [ADIFF...] [OPTIONS]

Draw a changeset before and after, as a self-contained SVG on stdout.

The maps are framed on the edits, in up to four places if they lie far apart.
Flags and up to 40 tag changes are listed below them. ADIFF is held in memory.

Options:
  --tiles URL     Link to a raster map behind them, with {z}, {x} and {y}
  --credit TEXT   Its attribution (default: OpenStreetMap's)

Example:
  adiff-svg 160415129.adiff > 160415129.svg
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let tiles = picture::Tiles::from_args(&mut args)?;
        picture::run(&cli::adiffs(args.operands()?)?, tiles.as_ref())
    })
}
