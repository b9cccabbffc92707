//! The changeset feed into the stage.

use osm_adiff::cli;
use osm_adiff::ops::adiffs::fetch::Access;
use osm_adiff::ops::review::comments;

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
        let access = Access::from_args(&mut args)?;
        let [work, feed] = args.named(["WORK", "FEED"])?;
        comments::fetch(&work, &feed.to_string_lossy(), &access)
    })
}
