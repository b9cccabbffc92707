//! An adiff to one file for each changeset.

use osm_adiff::cli;
use osm_adiff::ops::adiffs::split;

const HELP: &str = "\
Usage: split-adiff [ADIFF...] DIR [OPTIONS]

Write DIR/<changeset>.adiff for each changeset in an adiff, and print the paths.

Each file has one action for each element. Where an action names no changeset,
an edit goes to the changeset of its new side, and a parent to each changeset
that edited one of its members. ADIFF is streamed, one action at a time; the
files appear when all of it has been read.

Options:
  --gzip             Gzip the files
  --stage SEQUENCE   Write DIR/split-adiffs/<changeset>/SEQUENCE.adiff, as
                     merge.mk expects the parts of that change file

Example:
  augment planet.osmx 815.osc.gz --by changeset | split-adiff changesets
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let options = split::Options { gzip: args.flag("--gzip"), stage: args.value("--stage")? };
        let mut adiffs = args.operands()?;
        let folder = adiffs.pop().ok_or_else(|| cli::usage("expected [ADIFF...] DIR"))?;
        if adiffs.is_empty() {
            adiffs.push("-".into());
        }
        split::run(&adiffs, &folder, &options)
    })
}
