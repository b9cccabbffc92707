//! Database, stage and feed against each other.

use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::{cli, upgrade, withdrawal};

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
        let settings = Settings::of(&work, upgrade::inherit)?;
        upgrade::stage(&settings)?;
        steps::check(&settings)?;
        withdrawal::finish_if_due(&settings.stage()?)
    })
}
