//! The bucket's index.

use osm_adiff::cli;
use osm_adiff::run::steps;

const HELP: &str = "\
Usage: stage-index WORK

List in the bucket which changesets each change file added to.

A file gets bucket-data/index/<sequence>.txt once its changesets, and those of
all files before it, are merged. index/state.txt then names the newest.

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [work] = args.named(["WORK"])?;
        steps::index(&work)
    })
}
