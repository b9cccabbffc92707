//! Records that change files are staged.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::format::adiff::{Meta, Writer};
use crate::format::state::State;
use crate::model::Time;
use crate::store::bucket::{Bucket, Entry};
use crate::store::stage::Stage;
use crate::sys::input::{Input, read_text};
use crate::sys::output::Output;
use crate::sys::publish::Batch;

const MAX_LIST_BYTES: u64 = 1 << 30;

struct Staged {
    state: State,
    changesets: Vec<u32>,
    /// The draft of its per-file adiff.
    adiff: Option<PathBuf>,
}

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
    if stage.progress()?.staged_sequence() >= Some(sequence) {
        return Ok(());
    }
    if let Some(adiff) = adiff {
        stage.withdrawn()?.hide_in_draft(adiff)?;
    }
    let file = Staged { state, changesets, adiff: adiff.map(PathBuf::from) };
    publish(&stage, stage.batch("commit")?, &[file])
}

/// The same, at one go, for the files without edits that `list` names. It writes their adiffs too.
pub fn commit_empty(work: &Path, list: &Path) -> Result<()> {
    let (states, stage) = (State::read_run(list)?, Stage::of_work(work)?);
    let (staged, batch) = (stage.progress()?.staged_sequence(), stage.batch("commit")?);
    let mut files = Vec::new();
    for state in states.into_iter().filter(|state| Some(state.sequence) > staged) {
        let draft = batch.scratch().join(state.sequence.to_string());
        Writer::new(Output::create(&draft, true)?, &Meta::at(Some(state.timestamp))).finish()?;
        files.push(Staged { state, changesets: Vec::new(), adiff: Some(draft) });
    }
    publish(&stage, batch, &files)
}

fn publish(stage: &Stage, mut batch: Batch, files: &[Staged]) -> Result<()> {
    let Some(last) = files.last() else { return Ok(()) };
    let bucket = Bucket::beside(stage);
    for Staged { state, changesets, adiff } in files {
        stage.record(&mut batch, *state, changesets)?;
        if let Some(adiff) = adiff {
            batch.add(adiff.clone(), bucket.path(&Entry::Adiff(state.sequence)));
        }
    }
    if last.adiff.is_some() {
        batch.then();
        bucket.advance(&mut batch, &Entry::AdiffState, last.state)?;
    }
    stage.commit(&mut batch, |progress| progress.staged = Some(last.state))?;
    files.iter().try_for_each(|file| stage.tick(file.state))
}
