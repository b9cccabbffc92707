//! Gives a database's free pages back to the disk.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::osmx::Database;
use crate::base::sys::log::note;
use crate::base::sys::{AtPath, place};

/// Rewrites the database without its free pages. A change to it meanwhile is refused, not lost.
pub fn run(database: &Path) -> Result<()> {
    report(database, |database| Database::compact(database, true).map(drop))
}

/// Calls `compact` with the file's real path, and says how much that has saved.
pub(crate) fn report(database: &Path, compact: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let database = &place::resolve(database)?;
    let size = || fs::metadata(database).map(|metadata| metadata.len()).at(database);
    let before = size()?;
    compact(database)?;
    note!("{}: {before} bytes became {}", database.display(), size()?);
    Ok(())
}
