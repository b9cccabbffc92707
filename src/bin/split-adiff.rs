//! An adiff to one file for each changeset.

use osm_adiff::adiffs::split;
use osm_adiff::cli;

const HELP: &str = "\
Usage: split-adiff [ADIFF...] DIR [OPTIONS]

Write DIR/<changeset>.adiff for each changeset in an adiff, and print the paths.

Each file has one action for each element. Where an action names no changeset,
an edit goes to the changeset of its new side, and a parent to each changeset
that edited one of its members. ADIFF is streamed, one action at a time; the
files appear when all of it has been read. If one of them exists with other
content, none is written.

Options:
  --gzip             Gzip the files
  --overwrite        Replace files of other content
  --stage SEQUENCE   Write DIR/split-adiffs/<changeset>/SEQUENCE.adiff, as
                     merge.mk expects the parts of that change file

Example:
  augment planet.osmx 815.osc.gz --by changeset | split-adiff minute-815
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let options = split::Options {
            gzip: args.flag("--gzip"),
            stage: args.value("--stage")?,
            overwrite: args.flag("--overwrite"),
        };
        let mut adiffs = args.operands()?;
        let folder = adiffs.pop().filter(|last| !last.as_os_str().is_empty() && !last.is_file());
        let folder =
            folder.ok_or_else(|| cli::usage("expected [ADIFF...] DIR, with a folder last"))?;
        if folder.as_os_str() == "-" {
            return Err(cli::usage(
                "it writes files and not to stdout, so DIR cannot be -; name a folder",
            ));
        }
        split::run(&cli::adiffs(adiffs)?, &folder, &options)
    })
}
