//! The operator's own command, for each change file.

use osm_adiff::review::hook_tags::HookTags;
use osm_adiff::run::settings::Settings;
use osm_adiff::run::steps;
use osm_adiff::{cli, upgrade};

const HELP: &str = "\
Usage: stage-hook WORK

Run HOOK for each per-file adiff that it has not yet succeeded on.

It is make's helper, and may change in any release.
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [work] = args.named(["WORK"])?;
        let settings = Settings::of(&work, upgrade::inherit)?;
        upgrade::memory(&settings.stage()?)?;
        let mut tags = HookTags::new(&settings);
        steps::hook(&settings, &mut |adiff| tags.of(adiff))
    })
}
