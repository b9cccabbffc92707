//! The steps of a run that change what the stage remembers: the check at its start, the commit of
//! each change file, the index, the upload's bookkeeping, and gc.

mod check;
mod lookback;
mod zone;

use std::path::Path;

use anyhow::{Context, Result};

pub use self::check::{Settings, check};
use crate::format::state::{MAX_STATE_BYTES, State};
use crate::model::Time;
use crate::ops::folder::merging::{Selection, select};
use crate::store::bucket::{Bucket, Series};
use crate::store::stage::{Pending, Stage};
use crate::sys::input::{Input, read_text};
use crate::sys::log::note;
use crate::sys::output::print;

const MAX_LIST_BYTES: u64 = 1 << 30;
const DAY_SECONDS: i64 = 86_400;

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
    let (stage, bucket, state) =
        (Stage::of_work(work)?, Bucket::of_work(work), State { sequence, timestamp });
    if stage.position()?.is_some_and(|position| position.sequence >= sequence) {
        return Ok(());
    }
    let mut batch = stage.batch("commit")?;
    stage.record(&mut batch, state, &changesets)?;
    if let Some(adiff) = adiff {
        batch.add(adiff.to_owned(), bucket.path(Series::Adiffs, sequence));
        batch.then();
        bucket.advance(&mut batch, Series::Adiffs, state)?;
    }
    batch.then();
    stage.set_position(&mut batch, state)?;
    batch.commit()?;
    stage.tick(state)
}

/// Publishes `index/<sequence>.txt` for each staged change file whose changesets are all merged,
/// in order, and then `index/state.txt`.
pub fn index(work: &Path) -> Result<()> {
    let (stage, bucket) = (Stage::of_work(work)?, Bucket::of_work(work));
    let mut batch = stage.batch("index")?;
    let last = stage.position()?.map_or(0, |position| position.sequence);
    let mut settled = Vec::new();
    for pending in stage.pending()?.into_iter().filter(|pending| pending.sequence <= last) {
        let Some(lines) = index_lines(&stage, &pending)? else { break };
        batch.write(bucket.path(Series::Index, pending.sequence), lines.as_bytes())?;
        settled.push(pending);
    }
    if let Some(state) = settled.iter().rev().find_map(|pending| pending.state) {
        batch.then();
        bucket.advance(&mut batch, Series::Index, state)?;
    }
    batch.commit()?;
    settled.iter().try_for_each(|pending| stage.settle(pending))
}

/// None while one of the changesets waits to be merged.
fn index_lines(stage: &Stage, pending: &Pending) -> Result<Option<String>> {
    let mut lines = String::new();
    for &changeset in &pending.changesets {
        let parts = stage.parts(changeset)?;
        if !stage.is_merged(changeset, &parts)? {
            return Ok(None);
        }
        if !parts.is_empty() && !stage.is_outside(changeset)? {
            lines += &format!("{changeset}\n");
        }
    }
    Ok(Some(lines))
}

/// Prints `upload` or `wait` for a remote whose newest state file is `remote`, which may be empty.
/// A stage that is behind, as after a restore, would replace changesets with their beginnings.
pub fn check_remote(work: &Path, remote: &Path) -> Result<()> {
    print(if may_upload(work, remote)? { "upload\n" } else { "wait\n" })
}

fn may_upload(work: &Path, remote: &Path) -> Result<bool> {
    let Ok(remote) = State::parse(&read_text(remote, MAX_STATE_BYTES)?) else { return Ok(true) };
    let Some(ours) = Stage::of_work(work)?.last_settled()? else { return Ok(true) };
    if ours < remote.sequence {
        note!(
            "the remote has sequence {} and this folder only {ours}, so the upload waits for it to \
             catch up; if the remote is of another feed, set another BUCKET=",
            remote.sequence
        );
    }
    Ok(ours >= remote.sequence)
}

/// Remembers the `index/state.txt` that has arrived at the remote, for the status.
pub fn note_upload(work: &Path, state: &Path) -> Result<()> {
    let parsed = State::parse(&read_text(state, MAX_STATE_BYTES)?);
    let remedy = || format!("{}: give index/state.txt", Input::name_of(state));
    Stage::of_work(work)?.set_uploaded(parsed.with_context(remedy)?)
}

/// Drops the parts of merged changesets that have had none for `keep_days` by the feed's clock.
/// With `hourly`, it does nothing unless a scan of the whole stage is due.
pub fn gc(work: &Path, keep_days: u32, hourly: bool) -> Result<()> {
    let stage = Stage::of_work(work)?;
    if stage.position()?.is_none() || hourly && !stage.is_scan_due()? {
        return Ok(());
    }
    let clock = stage.clock()?;
    if let Some(old) = clock.last_older_than(i64::from(keep_days) * DAY_SECONDS) {
        // What the index has yet to list stays.
        let selection = Selection::MergedUpTo(old.min(stage.last_settled()?.unwrap_or(old)));
        let still_old = |changeset| selection.holds(&stage, changeset);
        stage.drop_parts(&select(&stage, selection)?, still_old)?;
        stage.trim_clock(&clock, old)?;
    }
    // `make gc` alone does not merge, so it does not stand for the hourly scan.
    if hourly { stage.note_scan() } else { Ok(()) }
}
