//! A working folder. This tool alone holds the make files, and so also starts their scripts.

use osm_adiff::run::{init, launch};
use osm_adiff::{cli, upgrade};

const HELP: &str = "\
Usage: adiff-init DIR

Write a working folder: the make files, the scripts and a commented config.mk.

make -C DIR run then needs only the tools on PATH. After an upgrade the folder
refreshes its own scripts. An existing config.mk and all data are kept.

Example:
  adiff-init /srv/adiffs
";

macro_rules! built_in {
    ($($path:literal),+) => { &[$(($path, include_str!(concat!("../../", $path)))),+] };
}

const FILES: init::MakeFiles = built_in![
    "Makefile",
    "merge.mk",
    "scripts/feed.sh",
    "scripts/settings.mk",
    "scripts/steps.sh",
    "scripts/targets.sh",
    "scripts/update.sh"
];

fn main() -> std::process::ExitCode {
    cli::run_for_code(HELP, |mut args| {
        // These options are make's.
        if let Some(script) = args.value::<std::path::PathBuf>("--run")? {
            return launch::run(FILES, &script, &args.operands()?, upgrade::inherit);
        }
        // Release 0.2.0's `make config` calls this, before it has refreshed its scripts.
        if args.flag("--settings") {
            return launch::config_in_stale_folder(FILES, upgrade::inherit);
        }
        if args.flag("--table") {
            return init::print_settings().map(|()| 0);
        }
        let [folder] = args.named(["DIR"])?;
        init::run(FILES, &folder).map(|()| 0)
    })
}
