//! One round of change files into the stage.

use anyhow::Result;
use osm_adiff::cli::{self, Args};
use osm_adiff::review::follow;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::{upgrade, withdrawal};

pub const HELP: &str = "\
Usage: adiff-helper stage-fetch WORK SEQUENCE

Download a round of the files after SEQUENCE to stage-data/tmp/update.

For each, in order, it prints SEQUENCE TIMESTAMP LATER URL, where LATER counts
the files that the feed has after it.

Options:
  --adiffs   Take a round of published adiffs into the bucket instead, and print
             \"more\" if another must follow. SEQUENCE counts the run's rounds
";

pub fn run(mut args: Args) -> Result<()> {
    let follows = args.flag("--adiffs");
    let [work, after] = args.named(["WORK", "SEQUENCE"])?;
    let settings = Settings::of(&work, upgrade::inherit)?;
    let after = cli::parse("SEQUENCE", after)?;
    if !follows {
        return steps::fetch(&settings, after);
    }
    upgrade::following(&settings)?;
    follow::round(&settings, after == 0, withdrawal::follow_source)
}
