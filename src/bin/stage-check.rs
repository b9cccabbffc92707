//! Database, stage and feed against each other.

use osm_adiff::{cli, stage};

const HELP: &str = "\
Usage: stage-check WORK DB FEED [OPTIONS]

Check a working folder against its database and feed, before an update.

It upgrades an older stage, and leaves out the changesets that are open where
the stage begins or has a gap. It prints two sequences: apply the files after
the first, and publish those after the second. It takes osc-fetch's options
for reaching FEED.

Example:
  stage-check work work/db.osmx https://planet.openstreetmap.org/replication/minute
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let access = args.feed_access()?;
        let [work, database, feed] = args.named(["WORK", "DB", "FEED"])?;
        stage::check(&work, &database, &feed.to_string_lossy(), &access)
    })
}
