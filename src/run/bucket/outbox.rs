//! One upload's view of the bucket: hard links to the files as they were at one moment.
//!
//! If rclone moved the files themselves, it could delete a changeset that was merged again during
//! the upload, and that newer version would never be sent.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::entry::GZIP;
use super::sent::Done;
use super::{Bucket, Entry, Rclone};
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;
use crate::base::sys::parallel::map_in_order;
use crate::base::sys::publish::{self, Batch, parent};
use crate::base::sys::{AtPath, if_present, place};
use crate::run::stage::MergeLock;

/// Their space is freed before the next are sent.
const FILES_PER_CALL: usize = 2000;

/// A replaced file has the same path, but another inode or time.
type Identity = (u64, i64, i64);

pub struct Outbox<'a> {
    bucket: &'a Bucket<'a>,
    files: BTreeMap<Entry, Option<Identity>>,
    deletions: BTreeMap<Entry, Option<Identity>>,
    source: Source<'a>,
}

enum Source<'a> {
    Links(Batch),
    /// No room even for links, so none for a merge either: the files themselves go, under the lock.
    InPlace(Box<MergeLock<'a>>),
}

impl<'a> Outbox<'a> {
    /// Takes the `wanted` ones of the files and deletions that wait.
    pub fn take(
        bucket: &'a Bucket,
        lock: MergeLock<'a>,
        wanted: impl Fn(&Entry) -> bool,
    ) -> Result<Outbox<'a>> {
        let mut files = BTreeMap::new();
        let mut deletions = BTreeMap::new();
        for entry in bucket.deletions()? {
            let mark = bucket.waiting_path(&entry, Done::Deleted);
            if bucket.path(&entry).exists() {
                publish::remove(&mark)?;
            } else if wanted(&entry) {
                deletions.insert(entry, identity(&mark)?);
            }
        }
        for entry in bucket.entries()?.into_iter().filter(wanted) {
            let identity = identity(&bucket.path(&entry))?;
            files.insert(entry, identity);
        }
        let links = bucket.stage.batch("outbox").and_then(|batch| {
            for entry in files.keys() {
                let link = batch.scratch().join(entry.path());
                fs::create_dir_all(parent(&link))?;
                fs::hard_link(bucket.path(entry), link)?;
            }
            Ok(batch)
        });
        let source = links.map_or(Source::InPlace(Box::new(lock)), Source::Links);
        Ok(Outbox { bucket, files, deletions, source })
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.files.keys().cloned().collect()
    }

    fn folder(&self) -> &Path {
        match &self.source {
            Source::Links(batch) => batch.scratch(),
            Source::InPlace(_) => self.bucket.folder(),
        }
    }

    pub fn path(&self, entry: &Entry) -> PathBuf {
        self.folder().join(entry.path())
    }

    /// Sends files of one wave, and removes those that have arrived. Returns whether all have.
    /// Those to `pack` go gzipped, unless there is no room for that.
    pub fn send(&self, rclone: &Rclone, entries: &[Entry], pack: bool) -> Result<bool> {
        for some in entries.chunks(FILES_PER_CALL) {
            let is_packed = pack && matches!(self.source, Source::Links(_)) && self.pack(some)?;
            let encoding = is_packed.then_some(GZIP);
            let headers = Vec::from_iter(some[0].wave().headers().iter().copied().chain(encoding));
            let paths = Vec::from_iter(some.iter().map(Entry::path));
            let answers = some.iter().zip(rclone.send(self.folder(), &headers, &paths)?);
            let arrived =
                Vec::from_iter(answers.filter(|answer| answer.1).map(|answer| answer.0.clone()));
            self.discard(&arrived)?;
            if arrived.len() < some.len() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Those of the files that a remote in `folder` has already, as links to the same inode. A kill
    /// leaves them so, and rclone's rename would then do nothing.
    pub fn linked_into(&self, folder: &Path, entries: &[Entry]) -> Vec<Entry> {
        let is_linked = |entry: &&Entry| {
            let ours = self.bucket.path(entry);
            let theirs = folder.join(entry.path());
            let is_apart = || {
                place::resolve(&theirs)
                    .and_then(|real| place::is_same_file(parent(&real), parent(&ours)))
                    .is_ok_and(|is_same| !is_same)
            };
            identity(&theirs).is_ok_and(|found| found.is_some() && found == self.files[entry])
                && is_apart()
        };
        entries.iter().filter(is_linked).cloned().collect()
    }

    /// Replaces all of the links, or none.
    fn pack(&self, entries: &[Entry]) -> Result<bool> {
        let packed = |entry: &Entry| self.path(entry).with_added_extension("gz");
        let write =
            |entry| Input::open(&self.path(entry))?.copy_to(Output::create(&packed(entry), true)?);
        if map_in_order(entries.iter().map(Ok), write, Ok).is_err() {
            return entries
                .iter()
                .try_for_each(|entry| publish::remove(&packed(entry)))
                .map(|()| false);
        }
        entries
            .iter()
            .try_for_each(|entry| fs::rename(packed(entry), self.path(entry)).at(&packed(entry)))
            .map(|()| true)
    }

    /// Removes files that the remote has, unless they were published again meanwhile.
    pub fn discard(&self, entries: &[Entry]) -> Result<()> {
        entries.iter().try_for_each(|entry| publish::remove(&self.path(entry)))?;
        self.settle_unchanged(
            entries.iter().map(|entry| (entry, &self.files[entry])),
            Done::Arrived,
        )
    }

    pub fn deletions(&self) -> Vec<Entry> {
        self.deletions.keys().cloned().collect()
    }

    /// Notes that those are no longer on the remote.
    pub fn settle_deletions(&self) -> Result<()> {
        self.settle_unchanged(self.deletions.iter(), Done::Deleted)
    }

    fn settle_unchanged<'e>(
        &self,
        entries: impl Iterator<Item = (&'e Entry, &'e Option<Identity>)>,
        done: Done,
    ) -> Result<()> {
        let lock = match &self.source {
            Source::Links(_) => &self.bucket.stage.merge_lock()?,
            Source::InPlace(lock) => &**lock,
        };
        for (entry, known) in entries {
            if identity(&self.bucket.waiting_path(entry, done))? == *known {
                self.bucket.settle(lock, entry, done)?;
            }
        }
        Ok(())
    }
}

fn identity(path: &Path) -> Result<Option<Identity>> {
    let metadata = if_present(fs::metadata(path)).at(path)?;
    Ok(metadata.map(|metadata| (metadata.ino(), metadata.mtime(), metadata.mtime_nsec())))
}
