//! One round of change files into the stage.

use osm_adiff::cli;
use osm_adiff::ops::folder::settings::Settings;
use osm_adiff::ops::folder::steps;

const HELP: &str = "\
Usage: stage-fetch WORK SEQUENCE

Download a round of the files after SEQUENCE to stage-data/tmp/update.

For each, in order, it prints SEQUENCE TIMESTAMP LATER URL, where LATER counts
the files that the feed has after it.

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [work, after] = args.named(["WORK", "SEQUENCE"])?;
        steps::fetch(&Settings::of(&work)?, cli::parse("SEQUENCE", after)?)
    })
}
