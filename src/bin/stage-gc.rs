//! Old parts out of the stage.

use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::{cli, upgrade};

const HELP: &str = "\
Usage: stage-gc WORK [OPTIONS]

Drop the downloads, and the parts of changesets that the feed cannot add to.

Options:
  --hourly     Keep the parts unless an hour has passed since the last such scan
  --in-round   Keep the downloads, and the changesets to which they add

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let (hourly, is_under_way) = (args.flag("--hourly"), args.flag("--in-round"));
        let [work] = args.named(["WORK"])?;
        steps::gc(&Settings::of(&work, upgrade::inherit)?, hourly, is_under_way)
    })
}
