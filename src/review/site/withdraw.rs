//! Takes changesets out of the review, and keeps the comments of those that are written again.

use std::fs;

use anyhow::Result;

use super::options::{Options, Settings};
use crate::base::format::changesets::Comment;
use crate::base::format::summary::Summary;
use crate::base::sys::AtPath;
use crate::review::memory::owed::Owed;
use crate::review::memory::{self, Memory};
use crate::run::bucket::{Bucket, Entry};
use crate::run::stage::{Mode, Stage};
use crate::run::withdrawn::Withdrawn;

/// Hides what is withdrawn in the kept adiffs and the memory, and publishes again what showed it,
/// with the options of the last review.
pub(crate) fn purge(stage: &Stage, withdrawn: &Withdrawn) -> Result<()> {
    let review = stage.review();
    if !review.has_begun() {
        return Ok(());
    }
    let (ledger, mut batch) = (memory::open(stage)?, stage.batch("purge-review")?);
    let (mut memory, draft) = (Memory::begin(&ledger)?, batch.scratch().join("adiff"));
    let mut is_changed = !review.take()?.is_empty();
    let had_rows = !memory.changesets_with_rows()?.is_empty();
    for (changeset, path) in review.adiffs()? {
        if withdrawn.changesets.contains(&changeset) {
            fs::remove_file(&path).at(&path)?;
        } else if withdrawn.is_shown_in(&path).unwrap_or(false) {
            let lock = stage.merge_lock()?;
            if withdrawn.hide(&path, &draft)? {
                batch.add(draft.clone(), path.clone());
                batch.commit()?;
                review.redo(&lock, changeset, &path)?;
            }
            is_changed = true;
        }
    }
    for &changeset in &withdrawn.changesets {
        is_changed |= memory.record(changeset)?.is_some() | memory.drop_comment(changeset)?;
        is_changed |= memory.drop_followed(changeset)?;
        memory.strike(Owed::Adiff(changeset))?;
        forget(&mut memory, changeset, stage.mode()?)?;
    }
    if is_changed {
        memory.mark_all_tiles_stale()?;
        memory.update_state(|state| (state.scrub_due, state.shown) = (true, None))?;
    }
    let state = memory.state()?;
    let last = Options::parse(&state.options);
    let summaries = state.has_summaries || last.as_ref().is_some_and(|last| last.summaries);
    // Stage format 3 keeps only the last options, which may have had the pages off.
    let pages = !state.site_options.is_empty() || had_rows;
    memory.commit()?;
    match Options::parse(&state.site_options).or(last) {
        Some(last) => {
            let options =
                Options { summaries, pages: pages || last.pages, follows_comments: true, ..last };
            super::update(stage, &ledger, Settings::for_purge(&options, &state), false)?
        }
        None => {
            let lists = ["index.html", "feed.atom"].map(|name| Entry::Site(name.into()));
            Bucket::beside(stage).delete(&stage.merge_lock()?, lists)?;
        }
    }
    memory::scrub_if_due(ledger)
}

/// Whether a list, feed or drawing of the surroundings, at `path`, may tell of these changesets.
pub(crate) fn may_tell_of(
    entry: &Entry,
    path: &std::path::Path,
    changesets: &std::collections::BTreeSet<u32>,
) -> bool {
    let text = crate::base::sys::input::read_text(path, u64::MAX >> 1).unwrap_or_default();
    let is_named =
        |id: &u32| text.contains(&format!("{id}.html")) || text.contains(&format!("\"id\":{id},"));
    entry.path().starts_with("review/context/") || changesets.iter().any(is_named)
}

pub(super) fn forget(memory: &mut Memory, changeset: u32, mode: Mode) -> Result<()> {
    let Some(record) = memory.record(changeset)? else { return Ok(()) };
    for other in memory.set_edits(changeset, &[], &memory.no_links(changeset)?, None)? {
        memory.weigh(other)?;
    }
    memory.drop_sketches(changeset)?;
    if let Some(end) = record.summary.end {
        memory.drop_score(changeset, end)?;
    }
    memory.drop_row(changeset)?;
    // What was concluded before its edits expired is known only from the records.
    for &other in record.reverts.iter().chain(&record.reverted_by) {
        if let Some(mut linked) = memory.record(other)? {
            linked.reverts.retain(|id| *id != changeset);
            linked.deletes.retain(|id| *id != changeset);
            linked.reverted_by.retain(|id| *id != changeset);
            memory.set_record(other, &linked)?;
            memory.mark_stale(other)?;
        }
    }
    if record.signs.joins_run {
        memory.mark_rest_of_run(changeset, &record.summary)?;
    }
    let uid = record.summary.uid.unwrap_or(0);
    if mode == Mode::Following {
        memory.mark_later_ones(uid, changeset)?;
    }
    memory.drop_from_mapper(uid, changeset)?;
    memory.drop_record(changeset)
}

/// Remembers the comments in summaries and pages that are about to be deleted.
pub(crate) fn adopt(stage: &Stage, published: &[(u32, std::path::PathBuf)]) -> Result<()> {
    if published.is_empty() || !stage.review().has_begun() {
        return Ok(());
    }
    let ledger = memory::open(stage)?;
    let mut memory = Memory::begin(&ledger)?;
    for (changeset, path) in published {
        crate::base::sys::input::read_text(path, u64::MAX >> 1)
            .map_or(Ok(()), |text| adopt_comment(&mut memory, *changeset, text.as_bytes()))?;
    }
    memory.commit()
}

/// Stage format 2 has forgotten the comments of its older summaries and pages.
pub(super) fn adopt_comment(memory: &mut Memory, changeset: u32, published: &[u8]) -> Result<()> {
    let of_summary =
        || Comment::of_summary(&serde_json::from_slice::<Summary>(published).ok()?.context?);
    let of_page = || {
        let text = str::from_utf8(published)
            .ok()?
            .split_once("</h1>\n<p dir=\"auto\">")?
            .1
            .split_once("</p>")?
            .0;
        let text = quick_xml::escape::unescape(text).ok().filter(|text| !text.is_empty())?;
        Some(Comment { tags: [("comment".into(), text.into())].into(), ..Comment::default() })
    };
    match of_summary().or_else(of_page) {
        Some(comment) if memory.comment(changeset)?.is_none() => {
            memory.add_comment(changeset, comment)
        }
        _ => Ok(()),
    }
}
