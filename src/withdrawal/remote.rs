//! Purges a remote. Nothing there tells which files show a changeset, so every adiff is read.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::folder::{affected, located};
use super::leftovers::Leftovers;
use super::{Withdrawal, review};
use crate::base::sys::log::note;
use crate::base::sys::meter::Meter;
use crate::base::sys::order::{Order, set_of};
use crate::base::sys::publish;
use crate::run::bucket::{Entry, Failure, Rclone};
use crate::run::stage::Lock;

/// Uploads get their turn between two chunks.
const FILES_PER_CHUNK: usize = 500;

pub struct Remote<'a> {
    pub rclone: &'a Rclone,
    /// The folder publishes there. The review writes the site's files again only for that one.
    pub is_current: bool,
    /// A folder for copies of its files.
    pub copies: &'a Path,
}

impl Remote<'_> {
    fn reached<T>(&self, outcome: Result<T, Failure>) -> Result<T> {
        outcome.map_err(|failure| match failure {
            Failure::Denied => anyhow!("{}: denies access", self.rclone.remote),
            _ => anyhow!("{}: cannot be reached", self.rclone.remote),
        })
    }

    fn download(&self, entries: &[Entry]) -> Result<()> {
        self.reached(self.rclone.download(entries, self.copies)?).map(drop)
    }

    /// Those of its site's `files` that may tell of the changesets that these entries are of.
    fn telling_of(&self, files: &[Entry], entries: &[Entry]) -> Result<Vec<Entry>> {
        let changesets = BTreeSet::from_iter(entries.iter().filter_map(Entry::changeset));
        if changesets.is_empty() || files.is_empty() {
            return Ok(Vec::new());
        }
        self.download(files)?;
        let tells =
            |file: &&Entry| review::may_tell_of(file, &self.copies.join(file.path()), &changesets);
        Ok(files.iter().filter(tells).cloned().collect())
    }
}

impl Withdrawal<'_> {
    /// Reads the adiffs, newest first, and puts back those that it had to cut. `listed_adiffs` counts
    /// those that the remote has.
    pub(super) fn purge_remote(
        &mut self,
        remote: &Remote,
        listed_adiffs: &mut usize,
    ) -> Result<()> {
        self.stage.check_has_files(remote.rclone)?;
        let uploading = self.lock_uploads()?;
        let listed = set_of(remote.reached(remote.rclone.list(None)?)?);
        drop(uploading);
        *listed_adiffs += listed.iter().filter(|entry| entry.is_adiff()).count();
        let mut own = Vec::new();
        let mut adiffs = Vec::new();
        // The files of a site that nobody will write again.
        let mut abandoned = Vec::new();
        for entry in listed.iter().rev().cloned() {
            if entry.changeset().is_some_and(|id| self.withdrawn.contains(id)) {
                own.push(entry);
            } else if entry.is_adiff() {
                adiffs.push(entry);
            } else if !remote.is_current && matches!(entry, Entry::Site(_)) {
                abandoned.push(entry);
            }
        }
        self.delete(remote, [remote.telling_of(&abandoned, &own)?, own].concat())?;

        note!("reading {} adiffs on {}", adiffs.len(), remote.rclone.remote);
        let mut meter = Meter::new("reading the remote", Some(adiffs.len() as u64));
        for (done, chunk) in adiffs.chunks(FILES_PER_CHUNK).enumerate() {
            publish::remove(remote.copies)?;
            let _uploading = self.lock_uploads()?;
            remote.download(chunk)?;
            let mut leftovers = Leftovers::default();
            let shown = affected(chunk, remote.copies, &self.withdrawn, &mut leftovers)?;
            self.learn(&shown, remote.copies);
            let derived = shown.iter().filter_map(Entry::changeset).flat_map(Entry::of_changeset);
            let derived =
                Vec::from_iter(derived.filter(|entry| !entry.is_adiff() && listed.contains(entry)));
            if !self.is_dry_run && !shown.is_empty() {
                self.stage.record_withdrawal(&self.withdrawn)?;
                remote.download(&derived)?;
                review::keep_comments(self.stage, &located(&derived, remote.copies))?;
            }
            self.delete(remote, [remote.telling_of(&abandoned, &shown)?, derived].concat())?;
            self.found.extend(shown.iter().cloned());
            if !self.is_dry_run {
                self.put_back(remote, shown, &mut leftovers)?;
            }
            self.leftovers.extend(leftovers.moved(remote.copies, &remote.rclone.remote));
            meter.set((done * FILES_PER_CHUNK + chunk.len()) as u64);
        }
        Ok(())
    }

    fn lock_uploads(&self) -> Result<Option<File>> {
        (!self.is_dry_run).then(|| self.stage.lock(Lock::Upload)).transpose()
    }

    /// Hides the data in the copies of these adiffs, and sends them.
    fn put_back(
        &self,
        remote: &Remote,
        mut adiffs: Vec<Entry>,
        leftovers: &mut Leftovers,
    ) -> Result<()> {
        adiffs.retain(|entry| {
            let hidden = self.withdrawn.hide_in_draft(&remote.copies.join(entry.path()));
            hidden.map_err(|error| leftovers.add(error)).is_ok()
        });
        adiffs.order();
        if remote.is_current {
            for (changeset, path) in located(&adiffs, remote.copies) {
                self.stage.review().redo(&self.stage.merge_lock()?, changeset, &path)?;
            }
        }
        for group in adiffs.chunk_by(|a, b| a.wave() == b.wave()) {
            let paths = Vec::from_iter(group.iter().map(Entry::path));
            let arrived = remote.rclone.send(remote.copies, group[0].wave().headers(), &paths)?;
            ensure!(!arrived.contains(&false), "{}: has not got all files", remote.rclone.remote);
        }
        Ok(())
    }

    fn delete(&mut self, remote: &Remote, entries: Vec<Entry>) -> Result<()> {
        if !self.is_dry_run && !entries.is_empty() {
            remote.reached(remote.rclone.delete(&entries)?)?;
        }
        self.found.extend(entries);
        Ok(())
    }
}
