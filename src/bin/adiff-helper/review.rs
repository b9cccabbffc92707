//! Merged changesets to summaries and pages.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::review::{self, step};
use osm_adiff::run::settings::Settings;
use osm_adiff::upgrade;

pub const HELP: &str = "\
Usage: adiff-helper stage-review WORK [OPTIONS]

Fetch new comments, and write the summaries and pages that are out of date.

Options:
  --no-comments   Do not fetch any
  --wait          Wait for another review, however long it takes
  --signs         Only print the priority's constants and each changeset's inputs
";

pub fn run(mut args: Args) -> Result<()> {
    let comments = !args.flag("--no-comments");
    let wait = args.flag("--wait");
    let signs = args.flag("--signs");
    let [work] = args.named(["WORK"])?;
    if signs {
        return review::print_signs(&work);
    }
    let settings = Settings::of(&work, upgrade::inherit)?;
    upgrade::review(&settings)?;
    step::run(&settings, comments, wait)
}
