//! The changesets of a change file.

use osm_adiff::cli;
use osm_adiff::feed::changesets;

const HELP: &str = "\
Usage: osc-changesets [OSC] [OPTIONS]

Print the ids of the changesets in a change file, one to a line.

Options:
  --until TIME   Only those with an edit stamped at TIME or before

Example:
  osc-changesets 815.osc.gz
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let until = args.value("--until")?;
        let [change] = args.named(["[OSC]"])?;
        changesets::run(&change, until)
    })
}
