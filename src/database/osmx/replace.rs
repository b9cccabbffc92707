//! Copying a database, and putting another file in its place.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Database;
use super::environment::Environment;
use crate::base::sys::log::note;
use crate::base::sys::publish::{self, Batch};
use crate::base::sys::{AtPath, if_present};

impl Database {
    /// By the lock file that LMDB keeps beside it, once it has been opened.
    pub fn is_at(path: &Path) -> bool {
        lock_file(path).exists()
    }

    /// Writes one state of the database, without free pages, while updates go on. Not synced.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        self.0.copy_to(path)
    }

    /// Unless it is to `wait` for them, it returns false if other tools keep the database open.
    pub fn compact(path: &Path, wait: bool) -> Result<bool> {
        let mut batch = Batch::beside(path)?;
        let database = Database::open(path)?;
        let copied = database.0.read()?.state_id();
        database.copy_to(&batch.draft(path.to_owned()))?;
        drop(database);
        batch.sync_drafts()?;
        let alone = if wait { wait_for_users(path)? } else { without_users(path)? };
        if alone.is_none() {
            return Ok(false);
        }
        ensure!(
            Environment::last_state_id(path)? == copied,
            "{}: was changed while it was copied, and is left as it is; stop the writer and run again",
            path.display()
        );
        swap(path, batch).map(|()| true)
    }

    pub fn wait_until_unused(path: &Path) -> Result<()> {
        wait_for_users(path).map(drop)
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

/// Gives a short reader, such as the status, a second to finish.
fn without_users(path: &Path) -> Result<Option<File>> {
    let file = File::open(path).at(path)?;
    let is_locked = (0..20).any(|_| {
        file.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(50))).is_ok()
    });
    Ok(is_locked.then_some(file))
}

/// Other programs do not take our lock; without the lock file they keep to the old database.
fn swap(path: &Path, mut batch: Batch) -> Result<()> {
    publish::remove(&lock_file(path))?;
    batch.commit()
}

fn lock_file(path: &Path) -> PathBuf {
    beside(path, "-lock")
}

/// A file that goes with the database at `path`.
pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
