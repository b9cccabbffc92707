//! Several adiffs to one.

use osm_adiff::{cli, merge};

const HELP: &str = "\
Usage: merge-adiffs [FILE...] [OPTIONS]

Merge adiffs, oldest first, into one on stdout.

Each element gets one action, from its first old side to its last new one.
Memory holds an index of the elements; past 16 MiB their text waits in TMPDIR.

Options:
  --gzip   Gzip the output

Example:
  merge-adiffs 999.adiff 1000.adiff > changeset.adiff
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let gzip = args.flag("--gzip");
        merge::run(&args.inputs()?, gzip)
    })
}
