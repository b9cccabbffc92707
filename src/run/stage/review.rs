//! `stage-data/review`: how the run tells the review what is stale. It holds links to the merged
//! adiffs, since the bucket's own files leave with the upload.
//!
//! A merged changeset's adiff moves from `new` through `taken` to `adiffs`, so that neither a kill
//! nor a merge in between can lose it. An empty file says that the changeset is no longer published.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::parts::numbered_entries;
use super::{Lock, MergeLock, Stage};
use crate::base::sys::input::have_same_content;
use crate::base::sys::{AtPath, if_present, publish};

/// The newest first.
const QUEUE: [&str; 3] = ["new", "taken", "adiffs"];

pub struct ReviewQueue<'a>(&'a Stage);

impl Stage {
    pub fn review(&self) -> ReviewQueue<'_> {
        ReviewQueue(self)
    }
}

impl ReviewQueue<'_> {
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path("review").join(name)
    }

    fn ids(&self, folder: &str) -> Result<Vec<u32>> {
        let entries = numbered_entries(&self.path(folder), "")?;
        Ok(entries.into_iter().filter_map(|(id, _)| id.try_into().ok()).collect())
    }

    /// Whether a review has ever been asked for here.
    pub fn has_begun(&self) -> bool {
        self.path("").is_dir()
    }

    /// Files of `UID CHANGESET UNIX_TIME` lines, which wait to be taken into the memory.
    pub fn mapper_lists(&self) -> Result<Vec<PathBuf>> {
        let folder = self.path("mappers");
        let entries = if_present(fs::read_dir(&folder)).at(&folder)?.into_iter().flatten();
        entries.map(|entry| Ok(entry.at(&folder)?.path())).collect()
    }

    pub fn mapper_list(&self, name: &std::ffi::OsStr) -> PathBuf {
        self.path("mappers").join(name)
    }

    /// Links each published file, or notes that a changeset has none, if a review follows the merge.
    pub fn enqueue(
        &self,
        lock: &MergeLock,
        merged: impl Iterator<Item = (u32, Option<PathBuf>)>,
    ) -> Result<()> {
        if lock.progress().review { self.link(merged) } else { Ok(()) }
    }

    /// Queues those of the bucket's `adiffs` that someone has copied in, before an upload takes them.
    /// A merged one has a second link here, or after a restore at least a copy.
    pub fn enqueue_copied_in(&self, lock: &MergeLock, adiffs: Vec<(u32, PathBuf)>) -> Result<()> {
        let is_copied_in = |(changeset, path): &(u32, PathBuf)| {
            let is_copy = |kept: PathBuf| have_same_content(&kept, path).unwrap_or(false);
            path.metadata().is_ok_and(|file| file.nlink() == 1 && file.len() > 0)
                && !self.adiff(*changeset).is_some_and(is_copy)
        };
        self.enqueue(
            lock,
            adiffs.into_iter().filter(is_copied_in).map(|(id, path)| (id, Some(path))),
        )
    }

    pub fn is_new(&self, changeset: u32) -> bool {
        self.path(format!("new/{changeset}")).exists()
    }

    /// Queues a changeset again, with `adiff` unless a newer one is kept.
    pub fn redo(&self, _: &MergeLock, changeset: u32, adiff: &Path) -> Result<()> {
        if !self.has_begun() || self.is_new(changeset) {
            return Ok(());
        }
        self.link(
            [(changeset, Some(self.adiff(changeset).unwrap_or(adiff.to_owned())))].into_iter(),
        )
    }

    fn link(&self, merged: impl Iterator<Item = (u32, Option<PathBuf>)>) -> Result<()> {
        let queue = self.path("new");
        let mut merged = merged.peekable();
        if merged.peek().is_none() {
            return Ok(());
        }
        publish::create_folder(&queue)?;
        for (changeset, file) in merged {
            let path = queue.join(changeset.to_string());
            publish::remove(&path)?;
            file.map_or_else(|| fs::write(&path, ""), |file| fs::hard_link(file, &path))
                .at(&path)?;
        }
        publish::sync(&queue)
    }

    /// The changesets that were merged, and are not `done` yet.
    pub fn take(&self) -> Result<Vec<u32>> {
        let _merging = self.0.lock(Lock::Merge)?;
        let new = self.ids("new")?;
        // One rename takes all, unless the last review has left some.
        if !new.is_empty() && fs::rename(self.path("new"), self.path("taken")).is_err() {
            new.into_iter().try_for_each(|changeset| self.shift(changeset, "new", "taken"))?;
        }
        self.ids("taken")
    }

    /// Two links to one file make a rename do nothing, so the source is removed too.
    fn shift(&self, changeset: u32, from: &str, to: &str) -> Result<()> {
        publish::create_folder(&self.path(to))?;
        let from = self.path(format!("{from}/{changeset}"));
        if_present(fs::rename(&from, self.path(format!("{to}/{changeset}")))).at(&from)?;
        publish::remove(&from)
    }

    /// The newest adiff that the review has taken and keeps.
    pub fn adiff(&self, changeset: u32) -> Option<PathBuf> {
        QUEUE[1..]
            .iter()
            .map(|folder| self.path(format!("{folder}/{changeset}")))
            .find(|path| path.exists())
    }

    /// Every adiff here, with its changeset, the oldest changesets of the queue first.
    pub fn adiffs(&self) -> Result<Vec<(u32, PathBuf)>> {
        let mut all = Vec::new();
        for folder in QUEUE {
            all.extend(
                self.ids(folder)?.into_iter().map(|id| (id, self.path(format!("{folder}/{id}")))),
            );
        }
        Ok(all)
    }

    /// Only pages need the adiff again.
    pub fn done(&self, changeset: u32, keep_adiff: bool) -> Result<()> {
        self.shift(changeset, "taken", "adiffs")?;
        if keep_adiff { Ok(()) } else { self.drop_adiff(changeset) }
    }

    pub fn drop_adiff(&self, changeset: u32) -> Result<()> {
        publish::remove(&self.path(format!("adiffs/{changeset}")))
    }
}
