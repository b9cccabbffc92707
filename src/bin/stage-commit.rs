//! A change file's adiffs into the stage and the bucket.

use osm_adiff::cli;
use osm_adiff::ops::folder::settings::Settings;
use osm_adiff::ops::folder::steps;

const HELP: &str = "\
Usage: stage-commit WORK [OPTIONS]

Stage the parts in stage-data/tmp/update, and publish the other adiffs there.

Stdin has a line SEQUENCE TIMESTAMP for the change file that they come from.

Options:
  --empty   Stdin has a line for each of some files without edits

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let commit = if args.flag("--empty") { steps::commit_empty } else { steps::commit };
        let [work] = args.named(["WORK"])?;
        commit(&Settings::of(&work)?, "-".as_ref())
    })
}
