//! The operator's own command, for each change file.

use osm_adiff::cli;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;

const HELP: &str = "\
Usage: stage-hook WORK

Run HOOK for each per-file adiff that it has not yet succeeded on.

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [work] = args.named(["WORK"])?;
        steps::hook(&Settings::of(&work)?)
    })
}
