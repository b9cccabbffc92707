//! The changeset feed into the stage.

use osm_adiff::{cli, review};

const HELP: &str = "\
Usage: stage-comments WORK FEED [OPTIONS]

Fetch the mappers' comments that are new in a changeset feed, for stage-review.

FEED is the URL or folder that holds state.yaml. A missing file is asked for
again later, and a feed that starts again at a lower number is followed.
It takes osc-fetch's options for reaching FEED.

Example:
  stage-comments work https://planet.openstreetmap.org/replication/changesets
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let access = args.feed_access()?;
        let [work, feed] = args.named(["WORK", "FEED"])?;
        review::fetch_comments(&work, &feed.to_string_lossy(), &access)
    })
}
