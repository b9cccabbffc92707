//! A report on the API database.

use osm_adiff::osmdbt::{Osmdbt, cli};

const HELP: &str = "\
Usage: osmdbt-testdb [OPTIONS]

Report on the server, its slots and the pending changes, on stderr.

Options:

Example:
  osmdbt-testdb -c osmdbt-config.yaml
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, "", |_| Ok(|osmdbt: Osmdbt| osmdbt.test_database()))
}
