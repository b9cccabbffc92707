//! Database, stage and feed against each other.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::{upgrade, withdrawal};

pub const HELP: &str = "\
Usage: adiff-helper stage-check WORK

Check a working folder against its database and feed, before an update.

It upgrades an older stage, and leaves out the changesets that are open where
the stage begins or has a gap. It prints two sequences: apply the files after
the first, and publish those after the second.
";

pub fn run(args: Args) -> Result<()> {
    let [work] = args.named(["WORK"])?;
    let settings = Settings::of(&work, upgrade::inherit)?;
    upgrade::stage(&settings)?;
    steps::check(&settings)?;
    withdrawal::finish_if_due(&settings.stage()?)
}
