//! Starts logical replication.

use osm_adiff::osmdbt::{Osmdbt, cli};

const HELP: &str = "\
Usage: osmdbt-enable-replication [OPTIONS]

Create the publication and the replication slot in an OSM API database.

It fails if either exists, unless a killed run left it.

Options:

Example:
  osmdbt-enable-replication -c osmdbt-config.yaml
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, "", |_| Ok(|osmdbt: Osmdbt| osmdbt.enable_replication()))
}
