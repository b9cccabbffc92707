//! Takes the data of changesets out of all that is published, as a redaction demands.
//!
//! The ids are recorded first, and from then on every step hides their versions as it writes. What
//! was written before is purged here, and then on the remote. Each step can be done again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::upload::{self, Rclone};
use crate::format::adiff::Withdrawn;
use crate::ops::review::site;
use crate::store::bucket::{Bucket, Entry, Failure};
use crate::store::stage::{Lock, Stage, Withdrawals};
use crate::sys::log::note;
use crate::sys::meter::Meter;
use crate::sys::output::print;
use crate::sys::parallel::map_in_order;
use crate::sys::publish::{self, Batch};

/// Uploads get their turn between two chunks.
const FILES_PER_CHUNK: usize = 500;

/// Prints the path of each published file that it deletes or rewrites, or with `dry_run` would.
pub fn run(work: &Path, changesets: &[u32], rclone: Option<&Rclone>, dry_run: bool) -> Result<()> {
    let stage = Stage::of_work(work)?;
    let (bucket, mut batch) = (Bucket::beside(&stage), stage.batch("withdraw")?);
    let scratch = batch.scratch().join("remote");
    let own = Vec::from_iter(changesets.iter().map(|&id| Entry::Changeset(id)));
    // The work here is done even if the remote cannot be reached, which the sweep reports.
    rclone.map(|rclone| rclone.download(&own, &scratch)).transpose()?;

    let running = (!dry_run).then(|| stage.lock(Lock::Run)).transpose()?;
    let mut all = stage.withdrawals()?;
    for (&changeset, entry) in changesets.iter().zip(&own) {
        let parts = stage.parts(changeset)?.into_iter().map(|part| part.path);
        for path in parts.chain([bucket.path(entry), scratch.join(entry.path())]) {
            // Most of these are not there, and a damaged one must not stop a withdrawal.
            let versions = Withdrawn::written_by(changeset, &[path]).unwrap_or_default();
            all.entry(changeset).or_default().extend(versions);
        }
    }
    let withdrawn = Withdrawn::from(&all);
    let mut found = BTreeSet::from_iter(affected(&bucket.entries()?, bucket.folder(), &withdrawn)?);
    if !dry_run {
        record(&stage, &all)?;
        stage.update(|progress| progress.uploads |= rclone.is_some())?;
        finish_purge(&stage)?;
    }
    drop(running);
    if let Some(rclone) = rclone {
        found.extend(sweep(&stage, &mut batch, rclone, &withdrawn, dry_run)?);
    }
    print(found.iter().map(|entry| entry.path() + "\n").collect::<String>())
}

/// From here on, no step publishes these changesets' versions.
pub(crate) fn record(stage: &Stage, withdrawals: &Withdrawals) -> Result<()> {
    let (mut batch, mut lock) = (stage.batch("withdrawn")?, stage.merge_lock()?);
    if stage.add_withdrawals(&mut batch, withdrawals)? && !lock.progress.purge_due {
        lock.progress.purge_due = true;
        lock.save()?;
    }
    batch.commit()
}

/// Hold the run lock: only then is no step at work that began before the record.
pub(super) fn finish_purge(stage: &Stage) -> Result<()> {
    let before = stage.withdrawals()?;
    purge(stage)?;
    stage.drop_loose_drafts()?;
    let mut lock = stage.merge_lock()?;
    lock.progress.purge_due = stage.withdrawals()? != before;
    lock.save()
}

/// Takes what is withdrawn out of the stage, the bucket and the review, in the order of its flow.
pub(super) fn purge(stage: &Stage) -> Result<()> {
    let (bucket, mut batch) = (Bucket::beside(stage), stage.batch("purge")?);
    let withdrawn = stage.withdrawn()?;
    let ids = Vec::from_iter(withdrawn.changesets.iter().copied());
    stage.drop_parts(&ids, |_| Ok(true))?;
    let changesets = stage.changesets()?;
    let mut meter = Meter::new("purging the stage", Some(changesets.len() as u64));
    for (done, &changeset) in (1..).zip(&changesets) {
        for part in stage.parts(changeset)? {
            let draft = batch.scratch().join("part");
            match withdrawn.hide(&part.path, &draft) {
                Ok(true) => stage.replace_part(&mut batch, changeset, &part, draft)?,
                Ok(false) => {}
                Err(error) if part.path.exists() => {
                    if !super::merging::give_up_if_damaged(stage, changeset)? {
                        return Err(error);
                    }
                }
                Err(_) => {}
            }
        }
        meter.set(done);
    }

    bucket.delete(&stage.merge_lock()?, ids.iter().flat_map(|&id| Entry::of_changeset(id)))?;
    let shown = affected(&bucket.entries()?, bucket.folder(), &withdrawn)?;
    let derived = Vec::from_iter(shown.iter().filter(|entry| !entry.is_adiff()).cloned());
    site::adopt(stage, &located(&derived, bucket.folder()))?;
    bucket.delete(&stage.merge_lock()?, derived)?;
    for entry in shown.iter().filter(|entry| entry.is_adiff()) {
        let (path, mut lock) = (bucket.path(entry), stage.merge_lock()?);
        let draft = batch.scratch().join("adiff");
        if path.exists() && withdrawn.hide(&path, &draft)? {
            entry
                .changeset()
                .map_or(Ok(()), |changeset| stage.review().redo(&lock, changeset, &draft))?;
            batch.add(draft, path);
            lock.commit(&mut batch)?;
        }
    }
    let list: String = ids.iter().map(|id| format!("{id}\n")).collect();
    batch.write(bucket.path(&Entry::Withdrawn), list.as_bytes())?;
    stage.commit(&mut batch, |_| {})?;
    site::purge(stage, &withdrawn)
}

/// Of the `entries` in `folder`, those that are a withdrawn changeset's or show its versions.
fn affected(entries: &[Entry], folder: &Path, withdrawn: &Withdrawn) -> Result<Vec<Entry>> {
    let is_affected = |entry: &Entry| {
        let path = folder.join(entry.path());
        let adiff =
            entry.changeset().map_or(path.clone(), |id| folder.join(Entry::Changeset(id).path()));
        let is_own = entry.changeset().is_some_and(|id| withdrawn.changesets.contains(&id));
        if is_own || !entry.is_adiff() && entry.changeset().is_none() {
            return Ok(is_own.then(|| entry.clone()));
        }
        match withdrawn.is_shown_in(&adiff) {
            // An upload may have taken it meanwhile.
            Err(_) if !adiff.exists() => Ok(None),
            shown => Ok(shown?.then(|| entry.clone())),
        }
    };
    let mut found = Vec::new();
    map_in_order(entries.iter().map(Ok), is_affected, |entry| {
        found.extend(entry);
        Ok(())
    })?;
    Ok(found)
}

/// Reads every adiff on the remote, newest first, and puts back those that it had to cut.
fn sweep(
    stage: &Stage,
    batch: &mut Batch,
    rclone: &Rclone,
    withdrawn: &Withdrawn,
    dry_run: bool,
) -> Result<Vec<Entry>> {
    let failed = |failure| {
        let cause =
            if matches!(failure, Failure::Denied) { "denies access" } else { "cannot be reached" };
        anyhow!(
            "{}: {cause}, and may still show the data; mend that and withdraw again",
            rclone.remote.display()
        )
    };
    let uploading = (!dry_run).then(|| stage.lock(Lock::Upload)).transpose()?;
    let listed = BTreeSet::from_iter(rclone.list()?.map_err(failed)?);
    drop(uploading);
    let is_own =
        |entry: &&Entry| entry.changeset().is_some_and(|id| withdrawn.changesets.contains(&id));
    let mut found = Vec::from_iter(listed.iter().filter(is_own).cloned());
    if !dry_run && !found.is_empty() {
        rclone.delete(&found)?.map_err(failed)?;
    }
    let adiffs = listed.iter().rev().filter(|entry| entry.is_adiff() && !is_own(entry));
    let adiffs = Vec::from_iter(adiffs.cloned());
    note!("reading {} adiffs on {}", adiffs.len(), rclone.remote.display());
    let mut meter = Meter::new("reading the remote", Some(adiffs.len() as u64));
    let folder = batch.scratch().join("remote");
    for (done, chunk) in adiffs.chunks(FILES_PER_CHUNK).enumerate() {
        publish::remove(&folder)?;
        let _uploading = (!dry_run).then(|| stage.lock(Lock::Upload)).transpose()?;
        rclone.download(chunk, &folder)?.map_err(failed)?;
        let mut shown = affected(chunk, &folder, withdrawn)?;
        let derived = shown.iter().filter_map(Entry::changeset).flat_map(Entry::of_changeset);
        let derived =
            Vec::from_iter(derived.filter(|entry| !entry.is_adiff() && listed.contains(entry)));
        if !dry_run && !shown.is_empty() {
            rclone.download(&derived, &folder)?.map_err(failed)?;
            shown.sort_unstable();
            site::adopt(stage, &located(&derived, &folder))?;
            for entry in &shown {
                let path = folder.join(entry.path());
                withdrawn.hide_in_draft(&path)?;
                entry.changeset().map_or(Ok(()), |changeset| {
                    stage.review().redo(&stage.merge_lock()?, changeset, &path)
                })?;
            }
            rclone.delete(&derived)?.map_err(failed)?;
            for group in shown.chunk_by(|a, b| a.wave() == b.wave()) {
                if !rclone.send(&folder, group[0].wave(), group, true)? {
                    return Err(failed(Failure::Other));
                }
            }
        }
        found.extend(shown.into_iter().chain(derived));
        meter.set((done * FILES_PER_CHUNK + chunk.len()) as u64);
    }
    if !dry_run {
        site::purge(stage, withdrawn)?;
        let _uploading = stage.lock(Lock::Upload)?;
        upload::send_all(stage, rclone)?;
        if !Bucket::beside(stage).deletions()?.is_empty() {
            return Err(anyhow!(
                "the upload waits, so the remote's lists may still show the data; `make run` ends the withdrawal"
            ));
        }
    }
    Ok(found)
}

fn located(entries: &[Entry], folder: &Path) -> Vec<(u32, PathBuf)> {
    entries
        .iter()
        .filter_map(|entry| Some((entry.changeset()?, folder.join(entry.path()))))
        .collect()
}
