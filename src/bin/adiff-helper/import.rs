//! The snapshot into a new database.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::upgrade;

pub const HELP: &str = "\
Usage: adiff-helper stage-import WORK

Make the database from BASE, which is downloaded first if it is a URL.
";

pub fn run(args: Args) -> Result<()> {
    let [work] = args.named(["WORK"])?;
    steps::import(&Settings::of(&work, upgrade::inherit)?)
}
