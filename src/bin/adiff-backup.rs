//! A working folder to a backup, and back.

use osm_adiff::cli;
use osm_adiff::run::backup;
use osm_adiff::run::settings::Settings;

const HELP: &str = "\
Usage: adiff-backup WORK DB BACKUP [OPTIONS]

Copy a working folder's database, stage, bucket-data and settings to BACKUP.

The pipeline goes on while the database is copied, and pauses for the rest.
BACKUP is a folder or an rclone remote. It appears, or replaces an earlier
backup, only when it is whole. make backup gives WORK alone, and the folder's
settings then say the rest.

Options:
  --restore        Copy from BACKUP. It replaces DB and the stage; until it has
                   finished, the other tools refuse the stage
  --area FILE      Also keep the file that AREA names
  --watches FILE   And the one that WATCHES names
  --rclone WORD    Pass this to rclone; repeatable

Example:
  adiff-backup work work/db.osmx /backups/adiffs
";

fn main() -> std::process::ExitCode {
    cli::run(HELP, |mut args| {
        let (area, watches) = (args.value("--area")?, args.value("--watches")?);
        let options = backup::Options { area, watches, rclone_flags: args.values("--rclone")? };
        let copy = if args.flag("--restore") { backup::restore } else { backup::save };
        match &args.operands()?[..] {
            [work] => backup::with_settings(&Settings::of(work)?, copy),
            [work, database, folder] => copy(work, database, folder, &options),
            _ => Err(cli::usage("expected WORK DB BACKUP")),
        }
    })
}
