//! An adiff to a change file.

use osm_adiff::cli;
use osm_adiff::ops::adiffs::to_osc;
use osm_adiff::ops::review::revert;

const HELP: &str = "\
Usage: adiff-to-osc [ADIFF...] [OPTIONS]

Write the change file that an adiff stands for, or the one that undoes it.

Parents that changed only through their members are left out. The edits are
held in memory, without geometry. A reversed file has the old version numbers:
it is for osmx-apply --force, and not for uploading.

Options:
  --reverse     Undo the adiff
  --revert DB   Undo its changesets on the map as DB has it now, for JOSM to
                open and a person to upload. What others have done since stays,
                and each conflict is left alone and named on stderr

Example:
  adiff-to-osc --reverse 815.adiff | osmx-apply --force planet.osmx 6449814 2025-01-31T09:59:59Z
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let reverse = args.flag("--reverse");
        match args.value::<std::path::PathBuf>("--revert")? {
            Some(_) if reverse => Err(cli::usage("give one of --reverse and --revert")),
            Some(database) => revert::run(&database, &args.inputs()?),
            None => to_osc::run(&args.inputs()?, reverse),
        }
    })
}
