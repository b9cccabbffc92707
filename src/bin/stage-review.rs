//! Merged changesets to summaries and pages.

use osm_adiff::review::{site, step};
use osm_adiff::run::settings::Settings;
use osm_adiff::{cli, upgrade};

const HELP: &str = "\
Usage: stage-review WORK [OPTIONS]

Fetch new comments, and write the summaries and pages that are out of date.

Options:
  --no-comments   Do not fetch any
  --wait          Wait for another review, however long it takes
  --signs         Only print the inputs of each changeset's priority

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let (comments, wait) = (!args.flag("--no-comments"), args.flag("--wait"));
        let signs = args.flag("--signs");
        let [work] = args.named(["WORK"])?;
        if signs {
            return site::print_signs(&work);
        }
        let settings = Settings::of(&work, upgrade::inherit)?;
        upgrade::review(&settings)?;
        step::run(&settings, comments, wait)
    })
}
