//! Purges the working folder itself: the stage, the bucket and then the review.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::leftovers::Leftovers;
use super::{Withdrawal, review};
use crate::base::sys::meter::Meter;
use crate::base::sys::parallel::map_in_order;
use crate::base::sys::publish::Batch;
use crate::run::bucket::{Bucket, Entry};
use crate::run::merging::give_up_if_damaged;
use crate::run::stage::{Transition, Withdrawn};

impl Withdrawal<'_> {
    /// Learns from the parts and the bucket what the changesets did, and finds the files that show it.
    pub(super) fn search_folder(&mut self) -> Result<()> {
        let bucket = Bucket::beside(self.stage);
        self.withdrawn.add(&self.stage.withdrawn()?);
        for changeset in self.withdrawn.changesets() {
            for part in self.stage.parts(changeset)? {
                // A damaged file is named when it is to be cleaned.
                let _ = self.withdrawn.learn(&part.path);
            }
        }
        loop {
            let known = self.withdrawn.size();
            let entries = bucket.entries()?;
            let shown = affected(&entries, bucket.folder(), &self.withdrawn, &mut self.leftovers)?;
            self.learn(&shown, bucket.folder());
            self.found.extend(shown);
            if self.withdrawn.size() == known {
                return Ok(());
            }
        }
    }

    /// From the adiffs among the `entries` in `folder`.
    pub(super) fn learn(&mut self, entries: &[Entry], folder: &Path) {
        for entry in entries.iter().filter(|entry| entry.is_adiff()) {
            let _ = self.withdrawn.learn(&folder.join(entry.path()));
        }
    }

    /// Purges for the last time. Hold the run lock: only then is no step at work that began before
    /// the record.
    pub(super) fn finish_folder(&mut self) -> Result<()> {
        self.purge_folder()?;
        self.stage.drop_loose_drafts()?;
        let mut lock = self.stage.merge_lock()?;
        if self.stage.withdrawn()?.size() <= self.withdrawn.size() {
            lock.apply(Transition::Purged);
        }
        lock.save()
    }

    /// In the order in which the data flows.
    pub(super) fn purge_folder(&mut self) -> Result<()> {
        let stage = self.stage;
        let bucket = Bucket::beside(stage);
        let mut batch = stage.batch("purge")?;
        bucket.take_back_sent(&stage.merge_lock()?)?;
        self.purge_parts(&mut batch)?;
        self.purge_bucket(&bucket, &mut batch)?;
        for (_, link) in stage.hooked()? {
            self.leftovers.add_failure(self.withdrawn.hide_in_draft(&link));
        }
        let list: String = self.withdrawn.changesets().iter().map(|id| format!("{id}\n")).collect();
        batch.write(bucket.path(&Entry::Withdrawn), list.as_bytes())?;
        batch
            .write(bucket.path(&Entry::WithdrawnNodes), stage.withdrawn()?.to_text().as_bytes())?;
        stage.commit(&mut batch, None)?;
        self.leftovers.add_failure(review::purge(stage, &self.withdrawn));
        Ok(())
    }

    fn purge_parts(&self, batch: &mut Batch) -> Result<()> {
        let stage = self.stage;
        stage.drop_parts(&self.withdrawn.changesets(), |_| Ok(true))?;
        let changesets = stage.changesets()?;
        let mut meter = Meter::new("purging the stage", Some(changesets.len() as u64));
        for (done, &changeset) in (1..).zip(&changesets) {
            for part in stage.parts(changeset)? {
                let draft = batch.scratch().join("part");
                match self.withdrawn.hide(&part.path, &draft) {
                    Ok(true) => stage.replace_part(batch, changeset, &part, draft)?,
                    Err(error) if part.path.exists() && !give_up_if_damaged(stage, changeset)? => {
                        return Err(error);
                    }
                    Ok(false) | Err(_) => {}
                }
            }
            meter.set(done);
        }
        Ok(())
    }

    /// Summaries and pages are deleted, and the review is told to write them again.
    fn purge_bucket(&mut self, bucket: &Bucket, batch: &mut Batch) -> Result<()> {
        let stage = self.stage;
        let own = self.withdrawn.changesets().into_iter().flat_map(Entry::of_changeset);
        bucket.delete(&stage.merge_lock()?, own)?;
        let entries = bucket.entries()?;
        let shown = affected(&entries, bucket.folder(), &self.withdrawn, &mut self.leftovers)?;
        let (adiffs, derived): (Vec<_>, Vec<_>) = shown.into_iter().partition(Entry::is_adiff);
        review::keep_comments(stage, &located(&derived, bucket.folder()))?;
        bucket.delete(&stage.merge_lock()?, derived)?;
        for entry in adiffs {
            let path = bucket.path(&entry);
            let draft = batch.scratch().join("adiff");
            let mut lock = stage.merge_lock()?;
            match self.withdrawn.hide(&path, &draft) {
                Ok(true) => {
                    if let Some(changeset) = entry.changeset() {
                        stage.review().redo(&lock, changeset, &draft)?;
                    }
                    batch.add(draft, path);
                    lock.commit(batch)?;
                }
                Err(error) if path.exists() => self.leftovers.add(error),
                Ok(false) | Err(_) => {}
            }
        }
        Ok(())
    }
}

/// Of the `entries` in `folder`, those that are a withdrawn changeset's or show its data.
pub(super) fn affected(
    entries: &[Entry],
    folder: &Path,
    withdrawn: &Withdrawn,
    leftovers: &mut Leftovers,
) -> Result<Vec<Entry>> {
    let is_affected = |entry: &Entry| {
        let adiff =
            folder.join(entry.changeset().map_or(entry.path(), |id| Entry::Changeset(id).path()));
        let is_own = entry.changeset().is_some_and(|id| withdrawn.contains(id));
        if is_own || !entry.is_adiff() && entry.changeset().is_none() {
            return Ok(is_own);
        }
        // An upload may have taken it meanwhile.
        withdrawn
            .is_shown_in(&adiff)
            .or_else(|error| if adiff.exists() { Err(error) } else { Ok(false) })
    };
    let mut found = Vec::new();
    map_in_order(
        entries.iter().map(Ok),
        |entry| Ok((entry, is_affected(entry))),
        |(entry, verdict)| {
            verdict
                .map(|is_so| found.extend(is_so.then(|| entry.clone())))
                .unwrap_or_else(|error| leftovers.add(error));
            Ok(())
        },
    )?;
    Ok(found)
}

/// The changeset and the path of each.
pub(super) fn located(entries: &[Entry], folder: &Path) -> Vec<(u32, PathBuf)> {
    entries
        .iter()
        .filter_map(|entry| Some((entry.changeset()?, folder.join(entry.path()))))
        .collect()
}
