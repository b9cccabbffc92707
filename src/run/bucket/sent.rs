//! What has gone to a remote since the folder changed over to it.
//!
//! That remote may be a slip, or meant for one upload. So the files that it gets and the deletions
//! that it settles wait here for a day. If the remote changes again, they go back into the bucket.
//! All here changes only under the merge lock.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Bucket, Entry, entries_in};
use crate::base::sys::AtPath;
use crate::base::sys::publish::{self, parent};
use crate::run::stage::MergeLock;

const KEPT_FOR: Duration = Duration::from_secs(86_400);
/// An upload is what frees a full disk.
const MIN_FREE_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub(super) enum Done {
    Arrived,
    Deleted,
}

impl Bucket<'_> {
    fn sent_folder(&self, done: Done) -> PathBuf {
        self.stage.sent().join(["arrived", "deleted"][done as usize])
    }

    /// Its time is that of the change, and nothing is kept without it. It holds the bytes that were
    /// free then.
    fn sent_mark(&self) -> PathBuf {
        self.stage.sent().join("since")
    }

    /// Where a file waits to be sent, or its mark to be deleted.
    pub(super) fn waiting_path(&self, entry: &Entry, done: Done) -> PathBuf {
        match done {
            Done::Arrived => self.path(entry),
            Done::Deleted => self.stage.deletions().join(entry.path()),
        }
    }

    /// The next upload goes to another remote than the last.
    pub fn change_remote(&self, lock: &MergeLock) -> Result<()> {
        self.take_back_sent(lock)?;
        // On a full disk nothing is kept.
        let _ = fs::create_dir_all(self.stage.sent())
            .and_then(|()| fs::write(self.sent_mark(), self.free_bytes().to_string()));
        Ok(())
    }

    /// Moves all that is kept back, for the next upload. Where a newer file waits, it is dropped.
    pub fn take_back_sent(&self, _: &MergeLock) -> Result<()> {
        for done in [Done::Arrived, Done::Deleted] {
            for entry in entries_in(&self.sent_folder(done))? {
                let kept = self.sent_folder(done).join(entry.path());
                let waits = |done| self.waiting_path(&entry, done).exists();
                match waits(Done::Arrived) || waits(Done::Deleted) {
                    true => publish::remove(&kept)?,
                    false => shift(&kept, &self.waiting_path(&entry, done))?,
                }
            }
        }
        Ok(())
    }

    /// Drops what is kept, once its day is over or half of the disk's room has gone.
    pub fn expire_sent(&self) -> Result<()> {
        let mark = self.sent_mark();
        let folder = self.stage.sent();
        let age = mark.metadata().and_then(|mark| mark.modified()).map(|at| at.elapsed());
        let room = fs::read_to_string(&mark).ok().and_then(|text| text.parse::<u64>().ok());
        let is_wanted = age.is_ok_and(|age| age.unwrap_or_default() < KEPT_FOR)
            && room.is_some_and(|room| self.free_bytes() >= MIN_FREE_BYTES.max(room / 2));
        if is_wanted || !folder.exists() {
            return Ok(());
        }
        let _merging = self.stage.merge_lock()?;
        publish::remove(&folder)
    }

    fn free_bytes(&self) -> u64 {
        let disk = rustix::fs::statvfs(self.stage.folder());
        disk.map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    /// Takes a file or a deletion off those that wait.
    pub(super) fn settle(&self, lock: &MergeLock, entry: &Entry, done: Done) -> Result<()> {
        let waiting = self.waiting_path(entry, done);
        if !self.sent_mark().exists() {
            return publish::remove(&waiting);
        }
        let kept = |done| self.sent_folder(done).join(entry.path());
        publish::remove(&kept(Done::Arrived))
            .and_then(|()| publish::remove(&kept(Done::Deleted)))?;
        // A withdrawal that is at work has already taken back what was here.
        if lock.progress().purge_due || shift(&waiting, &kept(done)).is_err() {
            return publish::remove(&waiting);
        }
        Ok(())
    }
}

fn shift(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(parent(to)).and_then(|()| fs::rename(from, to)).at(from)
}
