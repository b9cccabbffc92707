//! Database, stage and feed against each other.

use osm_adiff::cli;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;

const HELP: &str = "\
Usage: stage-check WORK

Check a working folder against its database and feed, before an update.

It upgrades an older stage, and leaves out the changesets that are open where
the stage begins or has a gap. It prints two sequences: apply the files after
the first, and publish those after the second.

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [work] = args.named(["WORK"])?;
        steps::check(&Settings::of(&work)?)
    })
}
