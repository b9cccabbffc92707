//! How the pipeline stands.

use std::path::PathBuf;

use osm_adiff::cli;
use osm_adiff::ops::adiffs::fetch::Access;
use osm_adiff::ops::folder::status;

const HELP: &str = "\
Usage: adiff-status WORK DB [OPTIONS]

Print the pipeline's sequence, its lag, the feed's own lag, and what is waiting.

Options:
  --feed FEED       The feed to compare with; without it the lags are unknown
  --format FORMAT   text (default), json or prometheus
  --output FILE     Replace FILE atomically in place of printing
  --max-lag SECONDS Then fail, with the reason, if the newest applied or published
                    file is older than this
  --comments        With --max-lag: or if the newest comments are

It also takes osc-fetch's options for reaching FEED.

Example:
  adiff-status work work/db.osmx --format json
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let feed: Option<String> = args.value("--feed")?;
        let access = Access::from_args(&mut args)?;
        let format = args.value("--format")?.unwrap_or_default();
        let output: Option<PathBuf> = args.value("--output")?;
        let comments = args.flag("--comments");
        let limit = args.value("--max-lag")?.map(|seconds| status::Limit { seconds, comments });
        let [work, database] = args.named(["WORK", "DB"])?;
        let (feed, output) = (feed.as_deref(), output.as_deref());
        match limit {
            Some(limit) => status::check(&work, &database, feed, &access, (format, output), &limit),
            None => status::run(&work, &database, feed, &access, format, output),
        }
    })
}
