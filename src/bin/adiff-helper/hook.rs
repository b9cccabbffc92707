//! The operator's own command, for each change file.

use anyhow::Result;
use osm_adiff::cli::Args;
use osm_adiff::review::hook_tags::HookTags;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::upgrade;

pub const HELP: &str = "\
Usage: adiff-helper stage-hook WORK

Run HOOK for each per-file adiff that it has not yet succeeded on.
";

pub fn run(args: Args) -> Result<()> {
    let [work] = args.named(["WORK"])?;
    let settings = Settings::of(&work, upgrade::inherit)?;
    upgrade::review(&settings)?;
    let mut tags = HookTags::new(&settings);
    steps::hook(&settings, &mut |adiff| tags.of(adiff))
}
