//! A database without its free pages.

use osm_adiff::cli;
use osm_adiff::database::compact;
use osm_adiff::run::backup;

const HELP: &str = "\
Usage: osmx-compact DB [OPTIONS]

Rewrite a database without its free pages.

It needs room for a copy beside DB, and replaces DB in one step once no tool
has it open. If DB is changed meanwhile, it is left as it is.

Options:
  --work WORK   Pause this working folder's runs for the copy, and let them go
                on while a reader is waited for

Example:
  osmx-compact planet.osmx
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let work: Option<std::path::PathBuf> = args.value("--work")?;
        let [database] = args.named(["DB"])?;
        match work {
            Some(work) => backup::compact_beside_runs(&database, &work),
            None => compact::run(&database),
        }
    })
}
