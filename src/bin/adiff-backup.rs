//! A working folder to a backup, and back.

use osm_adiff::{backup, cli};

const HELP: &str = "\
Usage: adiff-backup WORK DB BACKUP [OPTIONS]

Copy a working folder's database, stage, bucket-data and settings to BACKUP.

The pipeline goes on while the database is copied, and pauses for the rest.
BACKUP appears, or replaces an earlier backup, only when it is whole.

Options:
  --restore   Copy from BACKUP. It replaces DB and the stage; until it has
              finished, the other tools refuse the stage

Example:
  adiff-backup work work/db.osmx /backups/adiffs
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let copy = if args.flag("--restore") { backup::restore } else { backup::save };
        let [work, database, folder] = args.named(["WORK", "DB", "BACKUP"])?;
        copy(&work, &database, &folder)
    })
}
