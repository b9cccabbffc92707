//! Compacts a working folder's database.

use std::path::Path;

use anyhow::Result;

use crate::database::compact::report;
use crate::database::osmx::Database;
use crate::run::stage::{Lock, Stage};

/// It pauses the runs in `work` for the copy, and never for a reader.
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
