//! Records that a change file is staged.

use std::path::Path;

use anyhow::{Context, Result};

use crate::format::state::State;
use crate::model::Time;
use crate::store::bucket::{Bucket, Entry};
use crate::store::stage::Stage;
use crate::sys::input::{Input, read_text};

const MAX_LIST_BYTES: u64 = 1 << 30;

/// Records that a change file is staged. `parts` lists the paths that `split-adiff` printed, and
/// `adiff` is the per-file adiff, which is moved into the bucket.
pub fn commit(
    work: &Path,
    parts: &Path,
    adiff: Option<&Path>,
    sequence: u64,
    timestamp: Time,
) -> Result<()> {
    let changeset_of = |line: &str| {
        line.rsplit('/').nth(1).and_then(|id| id.parse().ok()).with_context(|| {
            format!(
                "{}: {line:.80?} is no part; give what split-adiff --stage prints",
                Input::name_of(parts)
            )
        })
    };
    let changesets: Vec<u32> =
        read_text(parts, MAX_LIST_BYTES)?.lines().map(changeset_of).collect::<Result<_>>()?;
    let (stage, state) = (Stage::of_work(work)?, State { sequence, timestamp });
    if stage.position()?.is_some_and(|position| position.sequence >= sequence) {
        return Ok(());
    }
    let (bucket, mut batch) = (Bucket::beside(&stage), stage.batch("commit")?);
    stage.record(&mut batch, state, &changesets)?;
    if let Some(adiff) = adiff {
        stage.withdrawn()?.hide_in_draft(adiff)?;
        batch.add(adiff.to_owned(), bucket.path(&Entry::Adiff(sequence)));
        batch.then();
        bucket.advance(&mut batch, &Entry::AdiffState, state)?;
    }
    stage.commit(&mut batch, |progress| progress.staged = Some(state))?;
    stage.tick(state)
}
