//! Copying a database, and putting another file in its place.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Database;
use super::environment::Environment;
use crate::sys::log::note;
use crate::sys::publish::{self, Batch};
use crate::sys::{AtPath, if_present};

impl Database {
    /// Writes one state of the database, without free pages, while updates go on. Not synced.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        self.0.copy_to(path)
    }

    pub fn compact(path: &Path) -> Result<()> {
        let mut batch = Batch::beside(path)?;
        let database = Database::open(path)?;
        let copied = database.0.read()?.state_id();
        database.copy_to(&batch.draft(path.to_owned()))?;
        drop(database);
        batch.sync_drafts()?;
        let _alone = wait_for_users(path)?;
        ensure!(
            Environment::last_state_id(path)? == copied,
            "{}: was changed while it was copied, and is left as it is; stop the writer and run again",
            path.display()
        );
        swap(path, batch)
    }

    /// Commits `batch`, which holds a new file for `path`, once no tool has the old one open.
    pub fn replace(path: &Path, mut batch: Batch) -> Result<()> {
        batch.sync_drafts()?;
        let _alone = wait_for_users(path)?;
        swap(path, batch)
    }
}

/// LMDB's lock file describes one database file, so users of two must never share it.
fn wait_for_users(path: &Path) -> Result<Option<File>> {
    let Some(file) = if_present(File::open(path)).at(path)? else { return Ok(None) };
    if file.try_lock().is_err() {
        note!("{}: waiting for the tools that have it open", path.display());
        file.lock().at(path)?;
    }
    Ok(Some(file))
}

/// Other programs do not take our lock; without the lock file they keep to the old database.
fn swap(path: &Path, mut batch: Batch) -> Result<()> {
    let mut lock_file = path.as_os_str().to_owned();
    lock_file.push("-lock");
    publish::remove(Path::new(&lock_file))?;
    batch.commit()
}
