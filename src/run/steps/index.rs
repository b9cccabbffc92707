//! Lists in the bucket which changesets each change file added to.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::base::model::Time;
use crate::run::bucket::{Bucket, Entry};
use crate::run::merging::give_up_if_damaged;
use crate::run::stage::{Pending, Stage, Transition};

/// By the feed's time, for the operator to mend a damaged part.
pub(super) const MENDING_SECONDS: i64 = 3600;

/// Publishes `index/<sequence>.txt` for each staged change file whose changesets are all merged,
/// in order, and then `index/state.txt`.
pub fn index(work: &Path) -> Result<()> {
    let stage = Stage::of_work(work)?;
    let Some(staged) = stage.position()? else { return Ok(()) };
    let bucket = Bucket::beside(&stage);
    let mut batch = stage.batch("index")?;
    let withdrawn = stage.withdrawn()?;
    let mut lost = BTreeSet::new();
    let mut settled = Vec::new();
    let mut merged = staged.sequence;
    for pending in stage.pending()?.into_iter().filter(|file| file.sequence <= staged.sequence) {
        let Some(changesets) = published(&stage, &pending, staged.timestamp, &mut lost)? else {
            merged = pending.sequence.saturating_sub(1);
            break;
        };
        let shown = changesets.iter().filter(|changeset| !withdrawn.contains(**changeset));
        let lines: String = shown.map(|changeset| format!("{changeset}\n")).collect();
        batch.write(bucket.path(&Entry::Index(pending.sequence)), lines.as_bytes())?;
        settled.push(pending);
    }
    lost.retain(|&changeset| !withdrawn.contains(changeset));
    stage.give_up(&lost, &lost)?;
    let indexed = settled.iter().rev().find_map(|pending| pending.state);
    if let Some(state) = indexed {
        batch.then();
        bucket.advance(&mut batch, &Entry::IndexState, state)?;
    }
    stage.commit(&mut batch, Some(Transition::Indexed { merged, state: indexed }))?;
    settled.iter().try_for_each(|pending| stage.settle(pending))
}

/// None while one of the file's changesets waits to be merged. Those whose part is gone are `lost`.
fn published(
    stage: &Stage,
    pending: &Pending,
    now: Time,
    lost: &mut BTreeSet<u32>,
) -> Result<Option<Vec<u32>>> {
    let is_overdue = pending.state.is_none_or(|state| state.timestamp.plus(MENDING_SECONDS) <= now);
    let mut published = Vec::new();
    for &changeset in &pending.changesets {
        let parts = stage.parts(changeset)?;
        if parts.iter().all(|part| part.sequence != pending.sequence) {
            lost.insert(changeset);
        } else if stage.is_merged(changeset, &parts)? {
            published.extend((!stage.is_outside(changeset)?).then_some(changeset));
        } else if !(is_overdue && give_up_if_damaged(stage, changeset)?) {
            return Ok(None);
        }
    }
    Ok(Some(published))
}
