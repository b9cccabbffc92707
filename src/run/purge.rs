//! Takes what is withdrawn out of this folder: the stage, the bucket and the review.
//!
//! The withdrawal is recorded first, and from then on every step hides it as it writes. What was
//! written before is purged here. That can be done again, and goes on past a damaged file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, bail};

use super::bucket::{Bucket, Entry};
use super::stage::{Stage, Transition};
use super::withdrawn::Withdrawn;
use crate::base::sys::log::note;
use crate::base::sys::meter::Meter;
use crate::base::sys::parallel::map_in_order;
use crate::review::site;

/// What could not be cleaned, and may still show the data.
#[derive(Default)]
#[must_use]
pub(crate) struct Left(BTreeSet<String>);

impl Left {
    pub fn add(&mut self, error: Error) {
        self.0.insert(format!("{error:#}"));
    }

    /// Of files in `folder`, which are copies of those at `origin`.
    pub fn moved(self, folder: &Path, origin: &str) -> Left {
        Left(self.0.iter().map(|cause| cause.replace(&*folder.to_string_lossy(), origin)).collect())
    }

    pub fn extend(&mut self, more: Left) {
        self.0.extend(more.0);
    }

    pub fn warn(self) {
        self.0
            .iter()
            .for_each(|cause| note!("warning: this may still show withdrawn data: {cause}"));
    }

    pub fn fail(mut self, remedy: &str) -> Result<()> {
        let Some(last) = self.0.pop_last() else { return Ok(()) };
        self.warn();
        bail!(
            "all else is withdrawn, but this may still show the data, so mend or remove it and {remedy}: {last}"
        )
    }
}

/// From here on, no step publishes these changesets' data.
pub(crate) fn record(stage: &Stage, withdrawn: &Withdrawn) -> Result<()> {
    let (mut batch, mut lock) = (stage.batch("withdrawn")?, stage.merge_lock()?);
    if stage.add_withdrawn(&mut batch, withdrawn)? {
        lock.apply(Transition::Withdrawn);
        lock.save()?;
    }
    batch.commit()
}

/// Purges for the last time. Hold the run lock: only then is no step at work that began before
/// the record.
pub(crate) fn finish(stage: &Stage, withdrawn: &Withdrawn) -> Result<Left> {
    let left = purge_of(stage, withdrawn)?;
    stage.drop_loose_drafts()?;
    let mut lock = stage.merge_lock()?;
    if stage.withdrawn()?.size() <= withdrawn.size() {
        lock.apply(Transition::Purged);
    }
    lock.save().map(|()| left)
}

pub(crate) fn purge(stage: &Stage) -> Result<Left> {
    purge_of(stage, &stage.withdrawn()?)
}

/// In the order in which the data flows.
fn purge_of(stage: &Stage, withdrawn: &Withdrawn) -> Result<Left> {
    let (bucket, mut batch, mut left) =
        (Bucket::beside(stage), stage.batch("purge")?, Left::default());
    bucket.take_back_sent(&stage.merge_lock()?)?;
    let ids = Vec::from_iter(withdrawn.changesets.iter().copied());
    stage.drop_parts(&ids, |_| Ok(true))?;
    let changesets = stage.changesets()?;
    let mut meter = Meter::new("purging the stage", Some(changesets.len() as u64));
    for (done, &changeset) in (1..).zip(&changesets) {
        for part in stage.parts(changeset)? {
            let draft = batch.scratch().join("part");
            match withdrawn.hide(&part.path, &draft) {
                Ok(true) => stage.replace_part(&mut batch, changeset, &part, draft)?,
                Err(error)
                    if part.path.exists()
                        && !super::merging::give_up_if_damaged(stage, changeset)? =>
                {
                    return Err(error);
                }
                Ok(false) | Err(_) => {}
            }
        }
        meter.set(done);
    }

    bucket.delete(&stage.merge_lock()?, ids.iter().flat_map(|&id| Entry::of_changeset(id)))?;
    let shown = affected(&bucket.entries()?, bucket.folder(), withdrawn, &mut left)?;
    let derived = Vec::from_iter(shown.iter().filter(|entry| !entry.is_adiff()).cloned());
    site::adopt(stage, &located(&derived, bucket.folder()))?;
    bucket.delete(&stage.merge_lock()?, derived)?;
    for entry in shown.iter().filter(|entry| entry.is_adiff()) {
        let (path, mut lock) = (bucket.path(entry), stage.merge_lock()?);
        let draft = batch.scratch().join("adiff");
        match withdrawn.hide(&path, &draft) {
            Ok(true) => {
                entry
                    .changeset()
                    .map_or(Ok(()), |changeset| stage.review().redo(&lock, changeset, &draft))?;
                batch.add(draft, path);
                lock.commit(&mut batch)?;
            }
            Err(error) if path.exists() => left.add(error),
            Ok(false) | Err(_) => {}
        }
    }
    for (_, link) in stage.hooked()? {
        withdrawn.hide_in_draft(&link).unwrap_or_else(|error| left.add(error));
    }
    let list: String = ids.iter().map(|id| format!("{id}\n")).collect();
    batch.write(bucket.path(&Entry::Withdrawn), list.as_bytes())?;
    batch.write(bucket.path(&Entry::WithdrawnNodes), stage.withdrawn()?.to_text().as_bytes())?;
    stage.commit(&mut batch, None)?;
    site::purge(stage, withdrawn).unwrap_or_else(|error| left.add(error));
    Ok(left)
}

/// Of the `entries` in `folder`, those that are a withdrawn changeset's or show its data.
pub(crate) fn affected(
    entries: &[Entry],
    folder: &Path,
    withdrawn: &Withdrawn,
    left: &mut Left,
) -> Result<Vec<Entry>> {
    let is_affected = |entry: &Entry| {
        let adiff =
            folder.join(entry.changeset().map_or(entry.path(), |id| Entry::Changeset(id).path()));
        let is_own = entry.changeset().is_some_and(|id| withdrawn.changesets.contains(&id));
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
                .unwrap_or_else(|error| left.add(error));
            Ok(())
        },
    )?;
    Ok(found)
}

pub(crate) fn located(entries: &[Entry], folder: &Path) -> Vec<(u32, PathBuf)> {
    entries
        .iter()
        .filter_map(|entry| Some((entry.changeset()?, folder.join(entry.path()))))
        .collect()
}
