//! Takes the review's files of stage format 2 into the memory, and what release 0.3.0 was still
//! asking for onto the list of what is owed.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::followed::Fetched;
use super::owed::Owed;
use super::records::Record;
use super::stored::Json;
use super::table::{Table, TableId};
use super::{Expiry, Memory};
use crate::base::format::changesets::Comment;
use crate::base::format::summary::{Context, Summary};
use crate::base::model::{Tally, Time};
use crate::base::sys::ledger::Ledger;
use crate::run::stage::{Lock, Stage};

#[derive(Deserialize)]
struct OldComment {
    user: Option<String>,
    created_at: Option<Time>,
    #[serde(flatten)]
    said: Context,
}

/// Opens the memory, once its other users are done. Do not hold the merge lock.
pub fn open(stage: &Stage) -> Result<Ledger> {
    open_with(stage, stage.lock(Lock::Memory)?)
}

/// The same for one who has its lock.
pub fn open_with(stage: &Stage, lock: fs::File) -> Result<Ledger> {
    let review = stage.review();
    let ledger = review.ledger(lock)?;
    let Some(old) = review.format_2()? else { return Ok(ledger) };
    let mut memory = Memory::begin(&ledger)?;
    for summary in old.summaries.iter().filter_map(|path| read::<Summary>(path)) {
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
    for (changeset, old) in
        old.comments.iter().filter_map(|path| read::<BTreeMap<u32, OldComment>>(path)).flatten()
    {
        if let Some(comment) = Comment::of_summary(&old.said) {
            memory.add_comment(
                changeset,
                Comment { user: old.user, created_at: old.created_at, ..comment },
            )?;
        }
    }
    let feed_id = old.had_pages.then(|| stage.zone_text()).transpose()?;
    memory.update_state(|state| {
        state.comments = state.comments.or(old.position);
        if let Some(zone) = feed_id {
            state.feed_id = Some(crate::review::memory::feed_id(&zone.unwrap_or_default()));
        }
    })?;
    memory.commit()?;
    review.drop_format_2()?;
    Ok(ledger)
}

/// The changesets whose adiffs release 0.3.0 was still to ask for.
const WANTED: Table<u32, ()> = Table::new(TableId::Wanted);
const OLD_FOLLOWED: Table<u32, Json<OldFollowed>> = Table::new(TableId::Followed);

/// What release 0.3.0 has in a `Followed` once it has had the adiff.
#[derive(Serialize, Deserialize)]
struct OldFollowed {
    condition: Option<(String, String)>,
}

impl Memory<'_> {
    pub fn upgrade_feed_files(&mut self) -> Result<()> {
        for sequence in self.state()?.missing_comments {
            self.owe(Owed::FeedFile(sequence))?;
        }
        self.update_state(|state| state.missing_comments.clear())
    }

    /// That release has not counted a copy's edits, so its page's are taken. It has not cleaned the
    /// remote of the source's withdrawals either. The caller must then name the source.
    pub fn upgrade_following(&mut self, has_withdrawals: bool) -> Result<()> {
        if self.state()?.following.is_none_or(|following| following.source.is_some()) {
            return Ok(());
        }
        self.upgrade_feed_files()?;
        self.clear(&WANTED)?;
        if has_withdrawals {
            self.owe(Owed::Withdrawal)?;
        }
        for changeset in self.followed_changesets()? {
            let old = self.get(&OLD_FOLLOWED, changeset)?;
            let followed = self
                .followed(changeset)?
                .filter(|_| old.is_some_and(|old| old.condition.is_some()));
            let record = self.record(changeset)?.filter(|record| !record.is_missing);
            let Some(mut followed) = followed else { continue };
            let is_published = record.is_some();
            let Summary { created, modified, deleted, .. } = record.unwrap_or_default().summary;
            let tally = Tally { edits: (created + modified + deleted) as u32, ..Tally::default() };
            followed.fetched = Some(Fetched { tally, is_published, ..Fetched::default() });
            self.set_followed(changeset, &followed)?;
        }
        Ok(())
    }
}

/// Format 2 takes a damaged file for a missing one.
fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
