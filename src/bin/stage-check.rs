//! Database, stage and feed against each other.

use osm_adiff::cli;
use osm_adiff::ops::adiffs::fetch::Access;
use osm_adiff::ops::criteria::area::Area;
use osm_adiff::ops::folder::steps as stage;

const HELP: &str = "\
Usage: stage-check WORK DB FEED [OPTIONS]

Check a working folder against its database and feed, before an update.

It upgrades an older stage, and leaves out the changesets that are open where
the stage begins or has a gap. It prints two sequences: apply the files after
the first, and publish those after the second. It takes osc-fetch's options
for reaching FEED.

Options:
  --area FILE        The files will be trimmed to a GeoJSON or .poly file
  --bbox W,S,E,N     Or to a box
  --margin METRES    Around the area (default 1000)
  --review           Keep merged changesets for stage-review
  --uploads yes|no   Whether the bucket moves on to a remote

Example:
  stage-check work work/db.osmx https://planet.openstreetmap.org/replication/minute
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let mut settings = stage::Settings::default();
        settings.access = Access::from_args(&mut args)?;
        settings.area = Area::with_margin_from_args(&mut args)?;
        settings.review = args.flag("--review");
        settings.uploads = args.value::<String>("--uploads")?.map(|answer| answer == "yes");
        let [work, database, feed] = args.named(["WORK", "DB", "FEED"])?;
        stage::check(&work, &database, &feed.to_string_lossy(), &settings)
    })
}
