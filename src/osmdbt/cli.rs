//! The command line that the osmdbt commands share.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::Osmdbt;
use crate::cli::{Args, run_with_codes};

/// Runs one of the osmdbt commands, which keep the original's flags and exit codes: 2 for a
/// failure and 3 for bad usage. `short_flags` are the letters of the tool's own options that take
/// no value. `parse` takes its options and returns the work.
pub fn run<W: FnOnce(Osmdbt) -> Result<T>, T: std::process::Termination>(
    help: &'static str,
    short_flags: &str,
    parse: impl FnOnce(&mut Args) -> Result<W>,
) -> ExitCode {
    const COMMON_OPTIONS: &str = "Options:
  -c, --config FILE   The config (default: ./osmdbt-config.yaml, then
                      /etc/replication/osmdbt-config.yaml)
  -q, --quiet         No progress messages
";
    let help = help.replace("Options:\n", COMMON_OPTIONS).leak();
    run_with_codes(help, 2, 3, |mut args| {
        args.part_short_flags(&format!("q{short_flags}"));
        args.alias("-c", "--config").alias("-q", "--quiet");
        let config = args.value::<PathBuf>("--config")?;
        let quiet = args.flag("--quiet");
        let work = parse(&mut args)?;
        args.named([])?;
        work(Osmdbt::new(config.as_deref(), quiet)?).map(T::report)
    })
}
