//! Work on the changesets in `stage-data`: listing them, and merging a batch into the bucket.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::merge::{Merged, is_final};
use crate::store::stage::Stage;
use crate::sys::AtPath;
use crate::sys::input::read_text;
use crate::sys::log::note;
use crate::sys::output::{Output, print};
use crate::sys::parallel::map_in_order;
use crate::sys::progress::Progress;
use crate::sys::publish::Batch;

const MAX_LIST_BYTES: u64 = 1 << 30;
/// A long merge publishes in steps of this many, so that a kill loses little work.
const CHANGESETS_PER_COMMIT: usize = 4096;
const CHANGESETS_PER_SCAN: usize = 512;

/// Which staged changesets to list.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Selection {
    /// All.
    All,
    /// Those with a part newer than their stamp.
    Unmerged,
    /// Those that are merged and have no part after this sequence.
    MergedUpTo(u64),
}

/// Prints the ids, one to a line.
pub fn list(stage: &Path, selection: Selection) -> Result<()> {
    print(
        select(&Stage::new(stage), selection)?
            .iter()
            .map(|id| format!("{id}\n"))
            .collect::<String>(),
    )
}

pub(super) fn select(stage: &Stage, selection: Selection) -> Result<Vec<u32>> {
    let is_selected = |changeset| match selection {
        Selection::All => Ok(true),
        Selection::Unmerged => Ok(!stage.is_merged(changeset, &stage.parts(changeset)?)?),
        Selection::MergedUpTo(sequence) => {
            let parts = stage.parts(changeset)?;
            let old = parts.iter().all(|part| part.sequence <= sequence);
            anyhow::Ok(old && stage.is_merged(changeset, &parts)?)
        }
    };
    let scan = |some: &[u32]| {
        let found = some.iter().map(|&id| Ok(is_selected(id)?.then_some(id)));
        found.filter_map(Result::transpose).collect::<Result<Vec<_>>>()
    };
    let mut selected = Vec::new();
    map_in_order(stage.changesets()?.chunks(CHANGESETS_PER_SCAN).map(Ok), scan, |some| {
        selected.extend(some);
        Ok(())
    })?;
    Ok(selected)
}

/// Merges the parts of each changeset that `list` names into `bucket/<changeset>.adiff`, and then
/// stamps it. A changeset that fails is reported and does not hold up the others.
pub fn merge(list: &Path, stage: &Path, bucket: &Path) -> Result<()> {
    let text = read_text(list, MAX_LIST_BYTES)?;
    let parse = |word: &str| {
        word.parse().ok().with_context(|| {
            format!("{}: {word:.40?} is no changeset id; list ids only", list.display())
        })
    };
    let mut changesets: Vec<u32> = text.split_whitespace().map(parse).collect::<Result<_>>()?;
    changesets.sort_unstable();
    changesets.dedup();

    let stage = Stage::new(stage);
    let _merging = stage.lock_merging()?;
    let mut batch = Batch::new(stage.scratch("merge"))?;
    let scratch = batch.scratch().to_owned();
    let mut progress = Progress::new("merging", Some(changesets.len() as u64));
    let (mut done, mut failed) = (0, 0);
    for step in changesets.chunks(CHANGESETS_PER_COMMIT) {
        let mut stamps = Vec::new();
        let work = |changeset| Ok((changeset, draft(&stage, changeset, &scratch)));
        map_in_order(step.iter().copied().map(Ok), work, |(changeset, drafted)| {
            match drafted {
                Ok(Some((draft, newest_part))) => {
                    batch.add(draft, bucket.join(format!("{changeset}.adiff")));
                    stamps.push((changeset, newest_part));
                }
                Ok(None) => {}
                Err(error) => {
                    note!("{error:#}");
                    failed += 1;
                }
            }
            done += 1;
            progress.set(done);
            Ok(())
        })?;
        // Stamps come last, and need no sync: a lost one only causes another merge.
        batch.commit()?;
        stamps.into_iter().try_for_each(|(changeset, time)| stage.stamp(changeset, time))?;
    }
    if failed > 0 {
        bail!(
            "{failed} of {done} changesets could not be merged; mend the cause above and run again"
        );
    }
    Ok(())
}

/// The merged file and the time of its newest part; None if the parts are gone.
fn draft(stage: &Stage, changeset: u32, scratch: &Path) -> Result<Option<(PathBuf, SystemTime)>> {
    let parts = stage.parts(changeset)?;
    let Some(newest) = parts.iter().map(|part| part.modified).max() else { return Ok(None) };
    let paths: Vec<_> = parts.into_iter().map(|part| part.path).collect();
    let draft = scratch.join(changeset.to_string());
    match &paths[..] {
        [only] if is_final(only)? => _ = fs::copy(only, &draft).at(&draft)?,
        _ => Merged::read(&paths, scratch)?.write(Output::create(&draft, true)?)?,
    }
    Ok(Some((draft, newest)))
}
