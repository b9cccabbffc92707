//! The kernel's locks, which die with their process, and the one way to change the progress.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Progress, Stage, Transition};
use crate::base::sys::AtPath;
use crate::base::sys::publish::{self, Batch};

#[derive(Clone, Copy)]
pub enum Lock {
    /// Held by the scripts for a whole run.
    Run,
    /// Held while the remote is changed.
    Upload,
    /// Held while the changeset feed is read.
    Comments,
    /// Held by a tool that has the review's memory open.
    Memory,
    /// Held briefly, while parts, stamps, published files or the progress change.
    Merge,
}

/// The merge lock, with the progress. A process that holds it must not ask for it again.
pub struct MergeLock<'a> {
    stage: &'a Stage,
    progress: Progress,
    stored: Progress,
    _lock: File,
}

impl MergeLock<'_> {
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// It is stored by the next `commit` or `save`.
    pub fn apply(&mut self, transition: Transition) {
        self.progress.apply(transition);
    }

    /// Commits the batch, and after it the progress, if that has changed.
    pub fn commit(&mut self, batch: &mut Batch) -> Result<()> {
        if self.progress != self.stored {
            batch.then();
            self.stage.write_progress(batch, &self.progress)?;
        }
        batch.commit()?;
        self.stored = self.progress.clone();
        Ok(())
    }

    /// Records the progress alone.
    pub fn save(&mut self) -> Result<()> {
        if self.progress == self.stored {
            Ok(())
        } else {
            self.commit(&mut self.stage.batch("progress")?)
        }
    }
}

impl Stage {
    /// Waits for the lock, which lasts as long as the file stays open.
    pub fn lock(&self, lock: Lock) -> Result<File> {
        let file = self.lock_file(lock)?;
        file.lock().at(&self.0).map(|()| file)
    }

    /// None if another process keeps the lock for longer than `patience`.
    pub fn try_lock(&self, lock: Lock, patience: Duration) -> Result<Option<File>> {
        let file = self.lock_file(lock)?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(file)),
                Err(TryLockError::Error(error)) => return Err(error).at(&self.0),
                Err(_) if start.elapsed() >= patience => return Ok(None),
                // The kernel has no lock with a time limit.
                Err(_) => std::thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    fn lock_file(&self, lock: Lock) -> Result<File> {
        publish::create_folder(&self.0)?;
        let name = ["run", "upload", "comments", "memory", "merge"][lock as usize];
        let path = self.path(&format!("{name}.lock"));
        File::options().append(true).create(true).open(&path).at(&path)
    }

    pub fn merge_lock(&self) -> Result<MergeLock<'_>> {
        let lock = self.lock(Lock::Merge)?;
        let progress = self.progress()?;
        Ok(MergeLock { stage: self, stored: progress.clone(), progress, _lock: lock })
    }

    /// Commits a batch that publishes something, together with its effect on the progress.
    pub fn commit(&self, batch: &mut Batch, transition: Option<Transition>) -> Result<()> {
        batch.sync_drafts()?;
        let mut lock = self.merge_lock()?;
        transition.into_iter().for_each(|transition| lock.apply(transition));
        lock.commit(batch)
    }

    pub fn advance(&self, transition: Transition) -> Result<()> {
        let mut lock = self.merge_lock()?;
        lock.apply(transition);
        lock.save()
    }
}
