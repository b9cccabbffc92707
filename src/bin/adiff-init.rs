//! A working folder.

use osm_adiff::cli;
use osm_adiff::ops::folder::{init, launch, settings};

const HELP: &str = "\
Usage: adiff-init (DIR | OPTIONS)

Write a working folder: the make files, the scripts and a commented config.mk.

make -C DIR run then needs only the tools on PATH. Run it again after an
upgrade: it refreshes those files, and keeps config.mk and all data.

The options are make's helpers. They take the settings from the environment.

Options:
  --settings        Check the settings, and print those in force
  --table           Print the table of all settings, as Markdown
  --run SCRIPT ...  Check them and run a script, which ends with all its
                    children if make is stopped

Example:
  adiff-init /srv/adiffs
";

fn main() -> std::process::ExitCode {
    cli::run_for_code(HELP, |mut args| {
        if let Some(script) = args.value::<std::path::PathBuf>("--run")? {
            return launch::run(&script, &args.operands()?);
        }
        if args.flag("--settings") {
            args.named([]).and_then(|[]| settings::print_in_force())?;
        } else if args.flag("--table") {
            args.named([]).and_then(|[]| settings::print_table())?;
        } else {
            args.named(["DIR"]).and_then(|[folder]| init::run(&folder))?;
        }
        Ok(0)
    })
}
