//! A working folder.

use osm_adiff::{cli, init};

const HELP: &str = "\
Usage: adiff-init DIR

Write a working folder: the make files, the scripts and a commented config.mk.

make -C DIR run then needs only the tools on PATH. Run it again after an
upgrade: it refreshes those files, and keeps config.mk and all data.

Example:
  adiff-init /srv/adiffs
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [folder] = args.named(["DIR"])?;
        init::run(&folder)
    })
}
