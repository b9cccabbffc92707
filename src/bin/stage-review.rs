//! Merged changesets to summaries and pages.

use osm_adiff::{cli, review};

const HELP: &str = "\
Usage: stage-review WORK [OPTIONS]

Write the summaries and review pages that are out of date into the bucket.

Options:
  --summaries       Write summaries/<changeset>.json
  --pages           Write review/<changeset>.html, index.html and feed.atom
  --days N          How far the last two reach back (default 7)
  --filter FILTER   Give pages only to changesets with an action that matches
  --tiles URL       Link to a raster map behind the pictures
  --credit TEXT     Its attribution (default: OpenStreetMap's)

Example:
  stage-review work --summaries --pages --filter 'highway=*'
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let mut options = review::Options::default();
        options.summaries = args.flag("--summaries");
        options.pages = args.flag("--pages");
        options.days = args.value("--days")?.unwrap_or(options.days);
        options.filter = args.value("--filter")?.unwrap_or_default();
        options.tiles = args.tiles()?;
        let [work] = args.named(["WORK"])?;
        review::build(&work, &options)
    })
}
