//! Moves the slot on.

use osm_adiff::osmdbt::{Osmdbt, cli};

const HELP: &str = "\
Usage: osmdbt-catchup [OPTIONS]

Move the replication slot past what the logs in log_dir hold.

Options:
  -l, --lsn LSN       Move it to LSN

Example:
  osmdbt-catchup -c osmdbt-config.yaml
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, "", |args| {
        let lsn: Option<String> = args.alias("-l", "--lsn").value("--lsn")?;
        Ok(move |osmdbt: Osmdbt| osmdbt.catchup(lsn.as_deref()))
    })
}
