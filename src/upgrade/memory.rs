//! Takes the review's files of stage format 2 into the memory.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::format::changesets::Comment;
use crate::base::format::state::State;
use crate::base::format::summary::{Context, Summary};
use crate::base::model::Time;
use crate::base::sys::publish;
use crate::review::memory::records::Record;
use crate::review::memory::{Expiry, Memory};
use crate::run::stage::{Stage, numbered_entries};

/// In `stage-data/review`, in place of the memory.
const FILES: [&str; 7] =
    ["summaries", "comments", "stale", "comments-position", "front", "expired", "settings"];

#[derive(Deserialize)]
struct OldComment {
    user: Option<String>,
    created_at: Option<Time>,
    #[serde(flatten)]
    said: Context,
}

/// Comes before any step that reads the memory. Do not hold the merge lock.
pub fn memory(stage: &Stage) -> Result<()> {
    let review = stage.review();
    let is_due = || FILES.iter().any(|name| review.path(name).exists());
    if !is_due() {
        return Ok(());
    }
    let ledger = crate::review::memory::open(stage)?;
    // Another process may have done it while this one waited for the lock.
    if !is_due() {
        return Ok(());
    }
    let mut memory = Memory::begin(&ledger)?;
    for summary in read_all::<Summary>(&review.path("summaries"))? {
        let Some(changeset) = summary.changeset else { continue };
        if memory.record(changeset)?.is_some() {
            continue;
        }
        let comment = summary.context.as_ref().and_then(Comment::of_summary);
        memory.expire_at(Expiry::Window, summary.end.unwrap_or_default(), changeset)?;
        let record = Record { summary: Summary { context: None, ..summary }, ..Record::default() };
        memory.set_record(changeset, &record)?;
        comment.map_or(Ok(()), |comment| memory.add_comment(changeset, comment))?;
        memory.mark_stale(changeset)?;
    }
    let comments = read_all::<BTreeMap<u32, OldComment>>(&review.path("comments"))?;
    for (changeset, old) in comments.flatten() {
        if let Some(comment) = Comment::of_summary(&old.said) {
            memory.add_comment(
                changeset,
                Comment { user: old.user, created_at: old.created_at, ..comment },
            )?;
        }
    }
    let position = State::read(&review.path("comments-position"))?;
    let had_pages = stage.text("review/settings")?.contains("pages: true");
    let feed_id = had_pages.then(|| stage.zone_text()).transpose()?;
    memory.update_state(|state| {
        state.comments = state.comments.or(position);
        if let Some(zone) = feed_id {
            state.feed_id = Some(crate::review::memory::feed_id(&zone.unwrap_or_default()));
        }
    })?;
    memory.commit()?;
    FILES.iter().try_for_each(|name| publish::remove(&review.path(name)))
}

/// Format 2 takes a damaged file for a missing one.
fn read_all<T: DeserializeOwned>(folder: &Path) -> Result<impl Iterator<Item = T> + use<T>> {
    let files = numbered_entries(folder, "")?.into_iter();
    Ok(files.filter_map(|(_, file)| serde_json::from_slice(&fs::read(file.path()).ok()?).ok()))
}
