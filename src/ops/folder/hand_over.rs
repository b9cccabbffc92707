//! Publishes what a backfill has merged through the live folder's bucket.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use super::merging::commit_changesets;
use crate::format::id_list::read_ids;
use crate::format::state::State;
use crate::ops::history::replay::BASE_SEQUENCE;
use crate::store::bucket::{Bucket, Entry};
use crate::store::stage::Stage;
use crate::sys::input::read_text;
use crate::sys::log::note;
use crate::sys::publish;

/// `range` is the backfill's own working folder. Until it is `finished`, what it has staged may grow.
/// With `review`, the live folder's review gets its changesets and mappers.
pub fn run(work: &Path, range: &Path, finished: bool, review: bool) -> Result<()> {
    let (live, source) = (Stage::of_work(work)?, Stage::of_work(range)?);
    let (bucket, mut batch) = (Bucket::beside(&live), live.batch("hand-over")?);
    let open = BTreeSet::from_iter(read_ids(&range.join("replay/open.txt"))?);
    if finished {
        ensure_whole(&source, &range.join("replay"))?;
    }
    let growing = BTreeSet::from_iter(if finished { Vec::new() } else { source.changesets()? });
    let (withdrawn, mut seen) = (live.withdrawn()?, live.seen());
    let (mut ready, mut unsure) = (Vec::new(), BTreeSet::new());
    for (changeset, path) in Bucket::beside(&source).changesets()? {
        let (is_open, destination) =
            (open.contains(&changeset), bucket.path(&Entry::Changeset(changeset)));
        if growing.contains(&changeset) || is_open && !finished {
            continue;
        }
        // It may go on past the history's end, so whatever the live pipeline has of it is better.
        let is_outdone = is_open
            && (seen.contains(changeset)?
                || !live.parts(changeset)?.is_empty()
                || destination.exists());
        if is_outdone || withdrawn.changesets.contains(&changeset) {
            publish::remove(&path)?;
            continue;
        }
        withdrawn.hide_in_draft(&path)?;
        batch.add(path, destination);
        ready.push(changeset);
        unsure.extend(is_open.then_some(changeset));
    }
    let mappers = range.join("replay/mappers.txt");
    if review && mappers.exists() {
        batch.add(mappers, live.review().mapper_list(range.file_name().unwrap_or_default()));
    }
    batch.sync_in_bulk()?;
    let mut lock = live.merge_lock()?;
    // A withdrawal may have come in between.
    lock.progress.purge_due |= live.withdrawn()?.changesets != withdrawn.changesets;
    lock.save()?;
    lock.progress.review |= review;
    commit_changesets(&live, &lock, &bucket, &mut batch, &ready, &unsure)?;
    if finished {
        let listed = read_text(&range.join("replay/changesets.txt"), u64::MAX >> 1)?;
        note!(
            "{} changesets begin in the range; {} of them may have been open at the history's end, and replace no file",
            listed.lines().filter(|line| !line.starts_with('#')).count(),
            open.len()
        );
    }
    Ok(())
}

fn ensure_whole(source: &Stage, replay: &Path) -> Result<()> {
    let last = State::read(&replay.join("replication/state.txt"))?.map(|state| state.sequence);
    let progress = source.progress()?;
    ensure!(
        progress.merged.max(Some(BASE_SEQUENCE)) >= last,
        "{}: has not merged all its files, so the range is not done; mend the cause above, or remove that folder and run again",
        source.work().display()
    );
    Ok(())
}
