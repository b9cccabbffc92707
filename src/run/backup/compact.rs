//! Gives a database's free pages back to the disk.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::base::sys::log::note;
use crate::base::sys::{AtPath, place};
use crate::database::osmx::Database;
use crate::run::stage::{Lock, Stage};

/// Rewrites the database without its free pages. A change to it meanwhile is refused, not lost.
pub fn compact(database: &Path) -> Result<()> {
    report(database, |database| Database::compact(database, true).map(drop))
}

/// The same, pausing the runs in `work` for the copy, and never for a reader.
pub fn compact_beside_runs(database: &Path, work: &Path) -> Result<()> {
    let stage = Stage::of_work(work)?;
    report(database, |database| {
        loop {
            Database::wait_until_unused(database)?;
            let _paused = stage.lock(Lock::Run)?;
            if Database::compact(database, false)? {
                return Ok(());
            }
        }
    })
}

fn report(database: &Path, compact: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let database = &place::resolve(database)?;
    let size = || fs::metadata(database).map(|metadata| metadata.len()).at(database);
    let before = size()?;
    compact(database)?;
    note!("{}: {before} bytes became {}", database.display(), size()?);
    Ok(())
}
