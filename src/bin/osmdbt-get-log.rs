//! The slot to a log file.

use std::num::NonZeroU32;

use osm_adiff::osmdbt::{Osmdbt, cli};

const HELP: &str = "\
Usage: osmdbt-get-log [OPTIONS]

Write the changes that are pending in the slot to a log file in log_dir.

If none are pending, the slot is moved on, so that WAL does not pile up.

Options:
  --catchup           Then move the slot past them
  -m, --max-changes N
                      Stop after the transaction that reaches N messages
  -s, --real-state    Accepted and ignored: LSNs are always real

Example:
  osmdbt-get-log -c osmdbt-config.yaml --catchup
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, "s", |args| {
        args.alias("-m", "--max-changes").alias("-s", "--real-state").flag("--real-state");
        let catchup = args.flag("--catchup");
        let max_changes = args.value("--max-changes")?.and_then(NonZeroU32::new);
        Ok(move |osmdbt: Osmdbt| osmdbt.get_log(catchup, max_changes))
    })
}
