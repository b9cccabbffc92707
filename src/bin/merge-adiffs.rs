//! Several adiffs to one.

use std::path::PathBuf;

use osm_adiff::adiffs::merge;
use osm_adiff::cli;
use osm_adiff::run::merging;

const HELP: &str = "\
Usage: merge-adiffs [FILE...] [OPTIONS]

Merge adiffs into one on stdout.

Each element gets one action, from its first old side to its last new one, by
version and time. It warns where versions are missing between two inputs.
Memory holds an index of the elements; past 16 MiB their text waits in TMPDIR.

Options:
  --gzip          Gzip the output
  --publish DIR   For merge.mk: the files are the first parts of staged
                  changesets, or folders of parts. Merge each changeset into
                  DIR/<changeset>.adiff, gzipped, and stamp it

Example:
  merge-adiffs 999.adiff 1000.adiff > changeset.adiff
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let gzip = args.flag("--gzip");
        match args.value::<PathBuf>("--publish")? {
            Some(bucket) => merging::merge(&args.inputs()?, &bucket),
            None => merge::run(&cli::adiffs(args.operands()?)?, gzip),
        }
    })
}
