//! The snapshot into a new database.

use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::{cli, upgrade};

const HELP: &str = "\
Usage: stage-import WORK

Make the database from BASE, which is downloaded first if it is a URL.

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [work] = args.named(["WORK"])?;
        steps::import(&Settings::of(&work, upgrade::inherit)?)
    })
}
