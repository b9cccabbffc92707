//! How the pipeline stands.

use osm_adiff::feed::fetch::Access;
use osm_adiff::review::follow;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::settings::status::Report;
use osm_adiff::run::status;
use osm_adiff::{cli, upgrade};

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

It also takes osc-fetch's options for reaching FEED. make status gives WORK
alone, and the folder's settings then say the rest.

Example:
  adiff-status work work/db.osmx --format json
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let feed = args.value::<String>("--feed")?;
        let access = Access::from_args(&mut args)?;
        let report = Report {
            format: args.value("--format")?.unwrap_or_default(),
            output: args.value("--output")?,
            max_lag_seconds: args.value("--max-lag")?,
            follows_comments: args.flag("--comments"),
        };
        match &args.operands()?[..] {
            [work] => {
                status::run_for(&Settings::of(work, upgrade::inherit)?, follow::status(work)?)
            }
            [work, database] => status::run(
                work,
                database,
                feed.as_deref(),
                &access,
                follow::status(work)?,
                &report,
            ),
            _ => Err(cli::usage("expected WORK DB")),
        }
    })
}
