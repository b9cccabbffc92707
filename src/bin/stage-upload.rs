//! The bucket to its remote.

use osm_adiff::review::copied_in;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::upload;
use osm_adiff::{cli, upgrade, withdrawal};

const HELP: &str = "\
Usage: stage-upload WORK [OPTIONS]

Move a working folder's bucket to BUCKET, on which nothing ever goes back.

Options:
  --caught-up   The caller has just taken all that the feed has
  --wait        Wait for another upload, however long it takes

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let (is_caught_up, wait) = (args.flag("--caught-up"), args.flag("--wait"));
        let [work] = args.named(["WORK"])?;
        let settings = Settings::of(&work, upgrade::inherit)?;
        copied_in::queue_before_upload(&settings.stage()?);
        upload::run(&settings, is_caught_up, wait, withdrawal::purge_if_due)
    })
}
