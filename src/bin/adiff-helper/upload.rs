//! The bucket to its remote.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::upload;
use osm_adiff::{upgrade, withdrawal};

pub const HELP: &str = "\
Usage: adiff-helper stage-upload WORK [OPTIONS]

Move a working folder's bucket to BUCKET, on which nothing ever goes back.

Options:
  --caught-up   The caller has just taken all that the feed has
  --wait        Wait for another upload, however long it takes
";

pub fn run(mut args: Args) -> Result<()> {
    let is_caught_up = args.flag("--caught-up");
    let wait = args.flag("--wait");
    let [work] = args.named(["WORK"])?;
    let settings = Settings::of(&work, upgrade::inherit)?;
    upload::run(&settings, is_caught_up, wait, withdrawal::purge_if_due)
}
