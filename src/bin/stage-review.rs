//! Merged changesets to summaries and pages.

use osm_adiff::cli;
use osm_adiff::ops::review::site;

const HELP: &str = "\
Usage: stage-review WORK [OPTIONS]

Write the summaries and review pages that are out of date into the bucket.

Options:
  --summaries       Write summaries/<changeset>.json
  --pages           Write review/<changeset>.html, and the lists and feeds
  --days N          How far those reach back (default 7)
  --memory-days N   How long edits are remembered (default 90)
  --filter FILTER   Give pages only to changesets with an action that matches
  --watches FILE    Give each of its lines a list and a feed
  --site URL        The public address of the folder review
  --title TEXT      The site's name
  --database DB     Draw the surroundings from DB (default WORK/db.osmx)
  --comments        stage-comments runs too, so after a restore wait for it
  --signs           Only print the inputs of each changeset's priority
  --tiles URL       Link to a raster map behind the edits
  --credit TEXT     Its attribution (default: OpenStreetMap's)

Example:
  stage-review work --summaries --pages --filter 'highway=*'
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let mut options = site::Options::default();
        options.summaries = args.flag("--summaries");
        options.pages = args.flag("--pages");
        options.days = args.value("--days")?.unwrap_or(options.days);
        options.filter = args.value("--filter")?.unwrap_or_default();
        options.tiles = osm_adiff::ops::review::picture::Tiles::from_args(&mut args)?;
        options.memory_days = args.value("--memory-days")?.unwrap_or(options.memory_days);
        options.watches = args.value("--watches")?;
        options.address = args.value("--site")?;
        options.title = args.value("--title")?;
        options.database = args.value("--database")?;
        options.follows_comments = args.flag("--comments");
        let signs = args.flag("--signs");
        let [work] = args.named(["WORK"])?;
        if signs { site::print_signs(&work) } else { site::build(&work, &options) }
    })
}
