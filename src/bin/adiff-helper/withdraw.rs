//! Redacted changesets out of all that is published.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::run::settings::Settings;
use osm_adiff::{upgrade, withdrawal};

pub const HELP: &str = "\
Usage: adiff-helper stage-withdraw WORK

Take the data of CHANGESETS out of the stage, the bucket and every remote that
the folder has uploaded to, and print the files.
";

pub fn run(args: Args) -> Result<()> {
    let [work] = args.named(["WORK"])?;
    withdrawal::run(&Settings::of(&work, upgrade::inherit)?)
}
