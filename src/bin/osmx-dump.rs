//! The database to a snapshot.

use std::io::IsTerminal;

use osm_adiff::{cli, dump};

const HELP: &str = "\
Usage: osmx-dump DB

Write a database of either layout to stdout as a sorted PBF.

It shows one state, while updates go on, and its header has that state's
sequence and time. Untagged nodes have an author only if DB keeps it.

Example:
  osmx-dump db.osmx | osmx-import --packed packed.osmx
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [database] = args.named(["DB"])?;
        if std::io::stdout().is_terminal() {
            return Err(cli::usage("a PBF is not for a terminal: redirect it to a file"));
        }
        dump::run(&database)
    })
}
