//! Finds the adiffs that someone has copied into the bucket, of which no merge has told the review.
//!
//! One is new if its changeset was never reviewed, or was reviewed from a file of another size.

use std::time::Duration;

use anyhow::Result;

use super::memory::{self, Memory};
use crate::base::model::Time;
use crate::run::bucket::Bucket;
use crate::run::stage::{Lock, Stage};

/// A bucket with more is looked through only hourly.
const MANY_ADIFFS: usize = 20_000;

/// Hides what is withdrawn in them, and puts them into the review's queue.
pub(super) fn queue(stage: &Stage, memory: &mut Memory) -> Result<()> {
    if memory.state()?.looked.is_some_and(|looked| Time::now() < looked.plus(3600)) {
        return Ok(());
    }
    let adiffs = Bucket::beside(stage).changesets()?;
    memory.update_state(|state| state.looked = (adiffs.len() > MANY_ADIFFS).then(Time::now))?;
    let withdrawn = stage.withdrawn()?;
    let mut copied = Vec::new();
    for (changeset, path) in adiffs {
        let size = path.metadata().map_or(0, |file| file.len());
        let is_known = match memory.reviewed_size(changeset)? {
            Some(known) => known == size,
            None => memory.is_reviewed(changeset)?,
        };
        let is_passed_over = is_known
            || size == 0
            || withdrawn.contains(changeset)
            || stage.review().is_new(changeset);
        if !is_passed_over {
            // A damaged one is reported when it is read.
            let _ = withdrawn.hide_in_draft(&path);
            copied.push((changeset, path));
        }
    }
    let lock = stage.merge_lock()?;
    let still_there = copied.into_iter().filter(|(_, path)| path.exists());
    stage.review().enqueue(&lock, still_there.map(|(changeset, path)| (changeset, Some(path))))
}

/// The same while they are still here. Neither a busy review nor a full disk may hold up an upload.
pub fn queue_before_upload(stage: &Stage) {
    let queue_unless_busy = || {
        if stage.progress()?.review
            && let Some(lock) = stage.try_lock(Lock::Memory, Duration::ZERO)?
        {
            queue(stage, &mut Memory::begin(&memory::open_with(stage, lock)?)?)?;
        }
        anyhow::Ok(())
    };
    let _ = queue_unless_busy();
}
