//! Finds the adiffs that someone has copied into the bucket, of which no merge has told the review.
//!
//! One is new if its changeset was never reviewed, or was reviewed from a file of another size. Those
//! that an upload is about to take are queued by that, since it cannot wait for the memory.

use anyhow::Result;

use super::memory::Memory;
use crate::base::model::Time;
use crate::run::bucket::Bucket;
use crate::run::stage::Stage;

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
