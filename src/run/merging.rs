//! Work on the changesets in `stage-data`: listing them, and merging a batch into the bucket.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::bucket::{Bucket, Entry};
use super::stage::{Checkpoint, MergeLock, Part, Remote, Stage, is_sealed};
use crate::adiffs::merge::Merged;
use crate::base::format::adiff::{Reader, Verbatim};
use crate::base::format::id_list::sorted;
use crate::base::geometry::Zone;
use crate::base::sys::AtPath;
use crate::base::sys::input::Input;
use crate::base::sys::log::note;
use crate::base::sys::meter::Meter;
use crate::base::sys::order::set_of;
use crate::base::sys::output::{Output, print};
use crate::base::sys::parallel::map_in_order_with;
use crate::base::sys::place::is_same_file;
use crate::base::sys::publish::{Batch, parent, remove};
use crate::base::sys::turns::{Turn, in_turns};
use crate::changes::clip::clip_merged;

/// A long merge publishes in steps of this many, so that a kill loses little work.
const CHANGESETS_PER_COMMIT: usize = 4096;
const CHANGESETS_PER_SCAN: usize = 512;
/// More than there are cores: old folders have left the page cache, so a scan waits for the disk.
const SCAN_THREADS: usize = 16;
/// A checkpoint takes about as long to write as a few parts take to read.
const PARTS_PER_CHECKPOINT: usize = 8;

/// Which staged changesets to list.
#[derive(Clone, Copy, Debug)]
pub enum Selection {
    /// All.
    All,
    /// Those with a part newer than their stamp.
    Unmerged,
    /// The unmerged ones that recent change files added to; about hourly, all unmerged ones.
    Pending,
}

/// Prints the ids, one to a line.
pub fn list(stage: &Path, selection: Selection) -> Result<()> {
    print(
        select(&Stage::open(stage)?, selection)?
            .iter()
            .map(|id| format!("{id}\n"))
            .collect::<String>(),
    )
}

pub(crate) fn select(stage: &Stage, selection: Selection) -> Result<Vec<u32>> {
    let candidates = match selection {
        Selection::Pending if !stage.is_scan_due()? => {
            sorted(stage.pending()?.into_iter().flat_map(|pending| pending.changesets).collect())
        }
        _ => stage.changesets()?,
    };
    match selection {
        Selection::All => Ok(candidates),
        _ => scan(&candidates, |id| Ok((!stage.is_merged(id, &stage.parts(id)?)?).then_some(id))),
    }
}

/// What `look` finds among the changesets, in their order.
pub(crate) fn scan<T: Send>(
    changesets: &[u32],
    look: impl Fn(u32) -> Result<Option<T>> + Sync,
) -> Result<Vec<T>> {
    let look_at = |(): &mut (), some: &[u32]| {
        some.iter().filter_map(|&id| look(id).transpose()).collect::<Result<Vec<_>>>()
    };
    let lists = changesets.chunks(CHANGESETS_PER_SCAN).map(Ok);
    let mut found = Vec::new();
    let threads = lists.len().clamp(1, SCAN_THREADS);
    map_in_order_with(vec![(); threads], lists, look_at, |some| {
        found.extend(some);
        Ok(())
    })?;
    Ok(found)
}

/// Merges each changeset that `paths` name into the stage's `bucket`, and stamps it. A path is a
/// part, or a folder of parts. A changeset that fails is reported, and does not hold up the others.
pub fn merge(paths: &[PathBuf], bucket: &Path) -> Result<()> {
    let mut changesets = BTreeMap::<&Path, Vec<&Path>>::new();
    for path in paths {
        let is_part = path.extension().is_some();
        changesets
            .entry(if is_part { parent(path) } else { path })
            .or_default()
            .extend(is_part.then_some(&**path));
    }
    let changesets = Vec::from_iter(changesets);
    let Some((first, _)) = changesets.first() else { return Ok(()) };
    let stage = Stage::open(parent(parent(first)))?;
    let own = Bucket::beside(&stage).folder().join("changesets");
    ensure!(
        is_same_file(bucket, &own)?,
        "{}: is not the folder that this stage publishes to; give {}",
        bucket.display(),
        own.display()
    );
    if !may_merge(&stage)? {
        return Ok(());
    }
    let mut batch =
        stage.batch(&format!("merge-{}", first.file_name().unwrap_or_default().display()))?;
    let scratch = batch.scratch().to_owned();
    let zone = stage.zone()?;
    let mut meter =
        (changesets.len() > 1).then(|| Meter::new("merging", Some(changesets.len() as u64)));
    let mut done = 0;
    let mut failed = 0;
    for step in changesets.chunks(CHANGESETS_PER_COMMIT) {
        let mut drafts = Vec::new();
        let work = |(folder, given): &(&Path, Vec<&Path>), turn: &mut Turn<_>| {
            let drafted = choose(&stage, folder, given).and_then(|(changeset, staged, count)| {
                Draft::write(changeset, staged, count, &scratch, zone.as_ref())
            });
            turn.give(drafted, 0)
        };
        in_turns(step, work, |drafted| {
            match drafted {
                Ok(draft) => drafts.extend(draft),
                Err(error) if changesets.len() == 1 => return Err(error),
                Err(error) => {
                    note!("{error:#}");
                    failed += 1;
                }
            }
            done += 1;
            meter.iter_mut().for_each(|meter| meter.set(done));
            Ok(())
        })?;
        publish(&stage, &mut batch, drafts)?;
    }
    if failed > 0 {
        bail!(
            "{failed} of {done} changesets could not be merged; mend the cause above and run again"
        );
    }
    Ok(())
}

/// The changeset of `folder`, its staged parts, and how many of them to merge: all, or the `given`
/// ones. If later ones have come since those were listed, it is published and not stamped.
fn choose(stage: &Stage, folder: &Path, given: &[&Path]) -> Result<(u32, Vec<Part>, usize)> {
    let changeset = folder.file_name().and_then(|name| name.to_str()?.parse().ok());
    let changeset = changeset.filter(|_| parent(folder) == stage.folder().join("split-adiffs"));
    let changeset: u32 = changeset.with_context(|| {
        format!("{}: give the parts of changesets in stage-data/split-adiffs", folder.display())
    })?;
    let staged = stage.parts(changeset)?;
    if given.is_empty() {
        let count = staged.len();
        return Ok((changeset, staged, count));
    }
    let given = set_of(given.iter().map(|part| part.file_name()));
    let count = staged.iter().take_while(|part| given.contains(&part.path.file_name())).count();
    let progress = stage.progress()?;
    let is_out = |omitted: &Part| Some(omitted.sequence) <= progress.merged.max(progress.sent);
    let goes_back =
        count < staged.len() && (is_out(&staged[count]) || stage.is_merged(changeset, &staged)?);
    ensure!(
        count == given.len() && !goes_back,
        "{}: the files given are not all of its parts so far, and would publish a fragment; give them all",
        folder.display()
    );
    Ok((changeset, staged, count))
}

/// A stage that is behind its bucket, as after a restore, would replace changesets with their
/// beginnings. They stay unmerged until it has caught up.
fn may_merge(stage: &Stage) -> Result<bool> {
    Ok(stage.progress()?.decide(None, Remote::NotAsked).merge)
}

/// Leaves a changeset out if one of its parts cannot be read, and returns whether it did.
pub(crate) fn give_up_if_damaged(stage: &Stage, changeset: u32) -> Result<bool> {
    let read = |part: &Part| {
        let mut reader = Reader::new(Input::open(&part.path)?);
        while reader.next(Verbatim::Always)?.is_some() {}
        anyhow::Ok(())
    };
    let is_damaged = stage.parts(changeset)?.iter().any(|part| read(part).is_err());
    let damaged = BTreeSet::from_iter(is_damaged.then_some(changeset));
    stage.give_up(&damaged, &damaged).map(|()| is_damaged)
}

struct Draft {
    changeset: u32,
    /// As they were staged when the merge began.
    parts: Vec<Part>,
    /// Whether all of them are in it.
    is_whole: bool,
    /// None for a changeset that does not concern the area.
    path: Option<PathBuf>,
}

impl Draft {
    /// Of the first `count` of the `staged` parts. None if the parts are gone.
    fn write(
        changeset: u32,
        staged: Vec<Part>,
        count: usize,
        scratch: &Path,
        zone: Option<&Zone>,
    ) -> Result<Option<Draft>> {
        let parts = &staged[..count];
        let path = scratch.join(changeset.to_string());
        let mut is_wanted = true;
        match (parts, zone) {
            ([], _) => return Ok(None),
            ([only], None) if is_sealed(&only.path)? => {
                fs::hard_link(&only.path, &path).at(&path)?
            }
            (_, None) => read_parts(parts, &path)?.write(Output::create(&path, true)?)?,
            // Only the merged sides can tell, or the result would depend on where the feed was cut.
            (_, Some(zone)) => {
                let whole = path.with_extension("whole");
                read_parts(parts, &path)?.write(Output::create(&whole, false)?)?;
                is_wanted = clip_merged(&whole, &zone.area, Output::create(&path, true)?)?;
                remove(&whole)?;
            }
        }
        let is_whole = parts.len() == staged.len();
        Ok(Some(Draft { changeset, parts: staged, is_whole, path: is_wanted.then_some(path) }))
    }
}

/// Starts from the checkpoint, and renews it now and then. Temporary files go beside `draft`.
fn read_parts(parts: &[Part], draft: &Path) -> Result<Merged> {
    let read = |first: Option<&Path>, rest: &[Part]| {
        let paths: Vec<&Path> =
            first.into_iter().chain(rest.iter().map(|part| &*part.path)).collect();
        Merged::read(&paths, parent(draft)).map(|merged| (merged, rest.len()))
    };
    // If a part and not the checkpoint is at fault, the second try reports it.
    let resumed = Checkpoint::find(parts)?
        .and_then(|checkpoint| read(Some(&checkpoint.path), &parts[checkpoint.count..]).ok());
    let (mut merged, parts_read) = resumed.map_or_else(|| read(None, parts), Ok).map_err(|error| {
        anyhow!(
            "{error:#}; a damaged part must not be removed: copy it back from a backup, or wait an \
             hour of the feed, after which its changeset is left out"
        )
    })?;
    if parts_read >= PARTS_PER_CHECKPOINT {
        let checkpoint = draft.with_extension("checkpoint");
        merged.write_checkpoint(Output::create(&checkpoint, true)?)?;
        Checkpoint::replace(parts, &checkpoint)?;
    }
    Ok(merged)
}

/// A changeset whose parts have changed since its draft stays unmerged, for the next merge.
fn publish(stage: &Stage, batch: &mut Batch, drafts: Vec<Draft>) -> Result<()> {
    let bucket = Bucket::beside(stage);
    let destination = |draft: &Draft| bucket.path(&Entry::Changeset(draft.changeset));
    for draft in &drafts {
        draft.path.iter().for_each(|path| batch.add(path.clone(), destination(draft)));
    }
    batch.sync_drafts()?;
    let lock = stage.merge_lock()?;
    let mut current = Vec::new();
    let mut inside = Vec::new();
    let mut left = Vec::new();
    for draft in drafts {
        if stage.parts(draft.changeset)? != draft.parts {
            batch.retain(|path| path != destination(&draft));
            continue;
        }
        match draft.path {
            Some(_) => inside.push(draft.changeset),
            // Only with an earlier part can it have been published.
            None if draft.parts.len() > 1 || destination(&draft).exists() => {
                left.push(draft.changeset)
            }
            None => {}
        }
        current.push(draft);
    }
    commit_changesets(stage, &lock, &bucket, batch, &inside, &BTreeSet::new())?;
    bucket.delete(&lock, left.iter().flat_map(|&changeset| Entry::of_changeset(changeset)))?;
    stage.review().enqueue(&lock, left.iter().map(|&changeset| (changeset, None)))?;
    let mut whole = current.iter().filter(|draft| draft.is_whole);
    whole.try_for_each(|draft| stage.stamp(draft.changeset, &draft.parts, draft.path.is_some()))
}

/// Commits a batch that holds the adiffs of `changesets`, and tells the review.
pub(crate) fn commit_changesets(
    stage: &Stage,
    lock: &MergeLock,
    bucket: &Bucket,
    batch: &mut Batch,
    changesets: &[u32],
    unsure: &BTreeSet<u32>,
) -> Result<()> {
    // An unsure file is never there without its mark.
    stage.mark_unsure(lock, unsure.iter().copied(), true)?;
    batch.commit()?;
    stage.mark_unsure(lock, changesets.iter().copied().filter(|id| !unsure.contains(id)), false)?;
    let files = changesets.iter().map(|&id| (id, Some(bucket.path(&Entry::Changeset(id)))));
    stage.review().enqueue(lock, files)
}
