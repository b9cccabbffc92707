//! A change file into the database.

use osm_adiff::cli;
use osm_adiff::database::apply;

const HELP: &str = "\
Usage: osmx-apply DB [OSC] SEQUENCE TIMESTAMP [OPTIONS]
       osmx-apply DB [LIST] --empty

Apply a change file to a database and record its sequence, in one transaction.

SEQUENCE must be the database's next, unless the database has none. Versions
that the database has, or has passed, are skipped. OSC may be in any order,
and is held in memory.

Options:
  --force   Accept any sequence, and store the last version in OSC of each
            element even if it is older than the stored one
  --empty   Pass over files without edits. LIST has SEQUENCE TIMESTAMP for each

Example:
  osmx-apply planet.osmx 815.osc.gz 6449815 2025-01-31T10:00:59Z
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        if args.flag("--empty") {
            let [database, list] = args.named(["DB", "[LIST]"])?;
            return apply::run_empty(&database, &list);
        }
        let force = args.flag("--force");
        let [database, change, sequence, timestamp] =
            args.named(["DB", "[OSC]", "SEQUENCE", "TIMESTAMP"])?;
        let sequence = cli::parse("SEQUENCE", sequence)?;
        let timestamp = cli::parse("TIMESTAMP", timestamp.to_string_lossy().replace("\\:", ":"))?;
        apply::run(&database, &change, sequence, timestamp, force)
    })
}
