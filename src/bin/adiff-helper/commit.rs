//! A change file's adiffs into the stage and the bucket, and its edits into the database.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::upgrade;

pub const HELP: &str = "\
Usage: adiff-helper stage-commit WORK OSC
       adiff-helper stage-commit WORK --empty

Commit a change file: first its adiffs in stage-data/tmp/update, then its edits.

The parts are staged, and the other adiffs published. Only then does the
database commit OSC. Stdin has a line SEQUENCE TIMESTAMP for that file.

Options:
  --empty   Stdin has a line for each of some files without edits. Their adiffs
            are published, and the database is left to osmx-apply --empty
";

pub fn run(mut args: Args) -> Result<()> {
    if args.flag("--empty") {
        let [work] = args.named(["WORK"])?;
        return steps::commit_empty(&Settings::of(&work, upgrade::inherit)?, "-".as_ref());
    }
    let [work, change] = args.named(["WORK", "OSC"])?;
    steps::commit(&Settings::of(&work, upgrade::inherit)?, "-".as_ref(), &change)
}
