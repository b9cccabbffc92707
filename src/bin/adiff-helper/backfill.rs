//! A backfill's own working folder, and its results into the live one.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::run::backfill;
use osm_adiff::run::settings::Settings;
use osm_adiff::upgrade;

pub const HELP: &str = "\
Usage: adiff-helper stage-backfill WORK [OPTIONS]

Begin a working folder for the range that HISTORY, FROM and TO name, and print it.

Options:
  --hand-over   WORK is that folder: move what it has finished to the live one
  --finished    With --hand-over: it has read all its files
";

pub fn run(mut args: Args) -> Result<()> {
    let hand_over = args.flag("--hand-over");
    let finished = args.flag("--finished");
    let [work] = args.named(["WORK"])?;
    if hand_over {
        let live = Settings::of(&backfill::live_folder(&work)?, upgrade::inherit)?;
        backfill::hand_over(&work, &live, finished)
    } else {
        backfill::begin(&Settings::of(&work, upgrade::inherit)?)
    }
}
