//! A database without its free pages.

use osm_adiff::{backup, cli};

const HELP: &str = "\
Usage: osmx-compact DB

Rewrite a database without its free pages.

It needs room for a copy beside DB, and replaces DB in one step once no tool
has it open. If DB is changed meanwhile, it is left as it is.

Example:
  osmx-compact planet.osmx
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |args| {
        let [database] = args.named(["DB"])?;
        backup::compact(&database)
    })
}
