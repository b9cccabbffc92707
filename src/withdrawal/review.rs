//! Purges the review: the adiffs that it keeps, its memory, and then its site.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::sys::AtPath;
use crate::base::sys::input::read_text;
use crate::review::memory::owed::Owed;
use crate::review::memory::{self, Memory};
use crate::review::site;
use crate::run::bucket::Entry;
use crate::run::stage::{Stage, Withdrawn};
use crate::upgrade;

const ANY_SIZE: u64 = u64::MAX >> 1;

pub fn purge(stage: &Stage, withdrawn: &Withdrawn) -> Result<()> {
    if !stage.review().has_begun() {
        return Ok(());
    }
    upgrade::memory(stage)?;
    let ledger = memory::open(stage)?;
    let mut memory = Memory::begin(&ledger)?;
    let had_rows = !memory.changesets_with_rows()?.is_empty();
    let mut is_changed = purge_adiffs(stage, withdrawn)?;
    for changeset in withdrawn.changesets() {
        is_changed |= memory.has_record(changeset)?;
        is_changed |= memory.drop_comment(changeset)?;
        is_changed |= memory.drop_followed(changeset)?;
        memory.settle_debt(Owed::Adiff(changeset))?;
        memory.forget(changeset, stage.mode()?)?;
    }
    if is_changed {
        memory.mark_all_tiles_stale()?;
        memory.update_state(|state| {
            state.scrub_due = true;
            state.shown = None;
        })?;
    }
    memory.commit()?;
    site::rewrite_after_purge(stage, ledger, had_rows)
}

/// Returns whether any waited for the review, or showed the data. Hold the memory's lock.
fn purge_adiffs(stage: &Stage, withdrawn: &Withdrawn) -> Result<bool> {
    let queue = stage.review();
    let mut batch = stage.batch("purge-review")?;
    let draft = batch.scratch().join("adiff");
    let mut is_changed = !queue.take()?.is_empty();
    for (changeset, path) in queue.adiffs()? {
        if withdrawn.contains(changeset) {
            fs::remove_file(&path).at(&path)?;
        } else if withdrawn.is_shown_in(&path).unwrap_or(false) {
            let lock = stage.merge_lock()?;
            if withdrawn.hide(&path, &draft)? {
                batch.add(draft.clone(), path.clone());
                batch.commit()?;
                queue.redo(&lock, changeset, &path)?;
            }
            is_changed = true;
        }
    }
    Ok(is_changed)
}

/// Remembers the comments in summaries and pages that are about to be deleted.
pub fn keep_comments(stage: &Stage, published: &[(u32, PathBuf)]) -> Result<()> {
    if published.is_empty() || !stage.review().has_begun() {
        return Ok(());
    }
    upgrade::memory(stage)?;
    memory::change(stage, |memory| {
        for (changeset, path) in published {
            if let Ok(text) = read_text(path, ANY_SIZE) {
                memory.recover_comment(*changeset, text.as_bytes())?;
            }
        }
        Ok(())
    })
}

/// Whether a list, feed or drawing of the surroundings, at `path`, may tell of these changesets.
pub fn may_tell_of(entry: &Entry, path: &Path, changesets: &BTreeSet<u32>) -> bool {
    let text = read_text(path, ANY_SIZE).unwrap_or_default();
    let is_named =
        |id: &u32| text.contains(&format!("{id}.html")) || text.contains(&format!("\"id\":{id},"));
    entry.path().starts_with("review/context/") || changesets.iter().any(is_named)
}
