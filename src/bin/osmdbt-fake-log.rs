//! The tables to log files.

use std::process::ExitCode;

use osm_adiff::cli::usage;
use osm_adiff::osmdbt::{Osmdbt, cli};

const HELP: &str = "\
Usage: osmdbt-fake-log --timestamp TIME [OPTIONS]

Write a log for each minute since TIME from the tables, in place of the slot.

Nothing may write to the database meanwhile. It exits 1 if it finds nothing.

Options:
  -t, --timestamp TIME
                      The first time to include
  -l, --log FILE      Leave out the versions in this log of log_dir; repeatable

Example:
  osmdbt-fake-log -c osmdbt-config.yaml -t 2025-01-31T10:00:00Z
";

fn main() -> ExitCode {
    cli::run(HELP, "", |args| {
        args.alias("-t", "--timestamp").alias("-l", "--log");
        let since: String =
            args.value("--timestamp")?.ok_or_else(|| usage("expected --timestamp TIME"))?;
        let known = args.values("--log")?;
        Ok(move |osmdbt: Osmdbt| Ok(ExitCode::from(u8::from(!osmdbt.fake_log(&since, &known)?))))
    })
}
