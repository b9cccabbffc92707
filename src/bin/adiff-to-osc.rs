//! An adiff to a change file.

use osm_adiff::changes::{revert, to_osc};
use osm_adiff::cli;

const HELP: &str = "\
Usage: adiff-to-osc [ADIFF...] [OPTIONS]

Write the change file that an adiff stands for, or the one that undoes it.

Parents that changed only through their members are left out. The edits are
held in memory. A reversed file has the old version numbers: it is for
osmx-apply --force, and not for uploading.

Options:
  --reverse         Undo the adiff
  --revert DB       Undo its changesets on the map as DB has it now, for a
                    person to upload. What others have done since stays, and
                    stderr says what is undone and what is left. It fails if
                    conflicts leave nothing to undo

With --revert:
  --only-tag KEY    Undo only the changes of this tag. May be repeated
  --only-geometry   Undo only moves and reshaped ways. With --only-tag, both
  --preview         Write the adiff that the upload would make, for adiff-show
  --josm            Write JOSM's .osm form, which JOSM can draw
  --into DIR        Write a numbered file for each 10,000 edits, to be uploaded
                    in order

Example:
  adiff-to-osc --reverse 815.adiff | osmx-apply --force planet.osmx 6449814 2025-01-31T09:59:59Z
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let reverse = args.flag("--reverse");
        let tags = args.values("--only-tag")?;
        let geometry = args.flag("--only-geometry");
        let josm = args.flag("--josm");
        let into = args.value("--into")?;
        let preview = args.flag("--preview");
        let options =
            revert::Options { only: revert::Only { tags, geometry }, josm, into, preview };
        let is_upload = josm || options.into.is_some();
        match args.value::<std::path::PathBuf>("--revert")? {
            Some(_) if reverse => Err(cli::usage("give one of --reverse and --revert")),
            Some(_) if preview && is_upload => {
                Err(cli::usage("--preview writes an adiff to stdout; leave out --josm and --into"))
            }
            Some(database) => revert::run(&database, &cli::adiffs(args.operands()?)?, &options),
            None if is_upload || preview || !options.only.is_all() => Err(cli::usage(
                "--only-tag, --only-geometry, --preview, --josm and --into need --revert DB",
            )),
            None => to_osc::run(&cli::adiffs(args.operands()?)?, reverse),
        }
    })
}
