//! The bucket's index.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::run::steps;

pub const HELP: &str = "\
Usage: adiff-helper stage-index WORK

List in the bucket which changesets each change file added to.

A file gets bucket-data/index/<sequence>.txt once its changesets, and those of
all files before it, are merged. index/state.txt then names the newest.
";

pub fn run(args: Args) -> Result<()> {
    let [work] = args.named(["WORK"])?;
    steps::index(&work)
}
