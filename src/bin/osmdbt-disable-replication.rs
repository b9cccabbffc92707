//! Ends logical replication.

use osm_adiff::osmdbt::{Osmdbt, cli};

const HELP: &str = "\
Usage: osmdbt-disable-replication [OPTIONS]

Drop the replication slot and the publication.

Changes that are pending in the slot are lost.

Options:

Example:
  osmdbt-disable-replication -c osmdbt-config.yaml
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, "", |_| Ok(|osmdbt: Osmdbt| osmdbt.disable_replication()))
}
