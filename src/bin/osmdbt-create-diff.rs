//! Log files to a change file.

use std::num::NonZeroU64;

use osm_adiff::osmdbt::{DiffOptions, Osmdbt, cli};

const HELP: &str = "\
Usage: osmdbt-create-diff [OPTIONS]

Publish the versions in the logs as the next change file in changes_dir.

It first finishes what a killed run began. Versions are read in batches.

Options:
  -f, --log-file FILE
                      Use only this log of log_dir; repeatable
  -m, --max-changes N
                      Stop after the log that takes the count above N
  -n, --dry-run       Leave the result in tmp_dir
  -s, --sequence-number N
                      Use N in place of the next sequence
  --with-comment      Start the state files with the current time

Example:
  osmdbt-create-diff -c osmdbt-config.yaml
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, "n", |args| {
        args.alias("-f", "--log-file").alias("-m", "--max-changes");
        args.alias("-n", "--dry-run").alias("-s", "--sequence-number");
        let options = DiffOptions {
            logs: args.values("--log-file")?,
            max_changes: args.value("--max-changes")?.and_then(NonZeroU64::new),
            dry_run: args.flag("--dry-run"),
            sequence: args.value("--sequence-number")?.and_then(NonZeroU64::new),
            with_comment: args.flag("--with-comment"),
        };
        Ok(move |osmdbt: Osmdbt| osmdbt.create_diff(&options))
    })
}
