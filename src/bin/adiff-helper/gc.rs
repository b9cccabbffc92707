//! Old parts out of the stage.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::upgrade;

pub const HELP: &str = "\
Usage: adiff-helper stage-gc WORK [OPTIONS]

Drop the downloads, and the parts of changesets that the feed cannot add to.

Options:
  --hourly     Keep the parts unless an hour has passed since the last such scan
  --in-round   Keep the downloads, and the changesets to which they add
";

pub fn run(mut args: Args) -> Result<()> {
    let hourly = args.flag("--hourly");
    let is_under_way = args.flag("--in-round");
    let [work] = args.named(["WORK"])?;
    steps::gc(&Settings::of(&work, upgrade::inherit)?, hourly, is_under_way)
}
