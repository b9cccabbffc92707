//! A change file into the database.

use osm_adiff::cli;
use osm_adiff::database::apply::{self, Accept, State};

const HELP: &str = "\
Usage: osmx-apply DB [OSC] SEQUENCE TIMESTAMP [OPTIONS]
       osmx-apply DB [LIST] --empty

Apply a change file to a database and record its sequence, in one transaction.

SEQUENCE must be the database's next, unless the database has none, and
TIMESTAMP at most a day before the database's. Versions that the database has,
or has passed, are skipped. OSC may be in any order, and is held in memory.

Options:
  --any-time  Accept any TIMESTAMP
  --force     Accept any sequence too, and store the last version in OSC of
              each element even if it is older than the stored one
  --empty     Pass over files without edits. LIST has SEQUENCE TIMESTAMP for each

Example:
  osmx-apply planet.osmx 815.osc.gz 6449815 2025-01-31T10:00:59Z
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let next = if args.flag("--any-time") { Accept::NextAtAnyTime } else { Accept::Next };
        if args.flag("--empty") {
            let [database, list] = args.named(["DB", "[LIST]"])?;
            return apply::run_empty(&database, &list, next);
        }
        let accept = if args.flag("--force") { Accept::Any } else { next };
        let [database, change, sequence, timestamp] =
            args.named(["DB", "[OSC]", "SEQUENCE", "TIMESTAMP"])?;
        let sequence = cli::parse("SEQUENCE", sequence)?;
        let timestamp = cli::parse("TIMESTAMP", timestamp.to_string_lossy().replace("\\:", ":"))?;
        apply::run(&database, &change, State { sequence, timestamp }, accept)
    })
}
