//! Redacted changesets out of all that is published.

use osm_adiff::run::settings::Settings;
use osm_adiff::{cli, upgrade, withdrawal};

const HELP: &str = "\
Usage: stage-withdraw WORK

Take the data of CHANGESETS out of the stage, the bucket and every remote that
the folder has uploaded to, and print the files.

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [work] = args.named(["WORK"])?;
        withdrawal::run(&Settings::of(&work, upgrade::inherit)?)
    })
}
