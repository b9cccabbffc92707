//! A working folder to a backup, and back.

use osm_adiff::run::backup::{self, Job};
use osm_adiff::run::settings::Settings;
use osm_adiff::{cli, upgrade, withdrawal};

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
        let area = args.value("--area")?;
        let watches = args.value("--watches")?;
        let rclone_flags = args.values("--rclone")?;
        let restores = args.flag("--restore");
        let job = match &args.operands()?[..] {
            [work] => Job::of(&Settings::of(work, upgrade::inherit)?)?,
            [work, database, backup] => Job {
                work: work.clone(),
                database: database.clone(),
                backup: backup.clone(),
                area,
                watches,
                rclone_flags,
            },
            _ => return Err(cli::usage("expected WORK DB BACKUP")),
        };
        if !restores {
            return backup::save(&job);
        }
        backup::restore(&job, upgrade::inherit)?;
        withdrawal::purge_if_due(&job.work)
    })
}
