//! How the pipeline stands.

use std::path::PathBuf;

use osm_adiff::{cli, status};

const HELP: &str = "\
Usage: adiff-status WORK DB [OPTIONS]

Print the pipeline's sequence, its lag, the feed's own lag, and what is waiting.

Options:
  --feed FEED       The feed to compare with; without it the lags are unknown
  --format FORMAT   text (default), json or prometheus
  --output FILE     Replace FILE atomically in place of printing

It also takes osc-fetch's options for reaching FEED.

Example:
  adiff-status work work/db.osmx --format json
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let feed: Option<String> = args.value("--feed")?;
        let access = args.feed_access()?;
        let format = args.value("--format")?.unwrap_or_default();
        let output: Option<PathBuf> = args.value("--output")?;
        let [work, database] = args.named(["WORK", "DB"])?;
        status::run_with(&work, &database, feed.as_deref(), &access, format, output.as_deref())
    })
}
