//! Puts what release 0.3.0 was still asking others' servers for onto the list of what is owed.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::format::summary::Summary;
use crate::base::model::Tally;
use crate::review::memory::Memory;
use crate::review::memory::followed::Fetched;
use crate::review::memory::owed::Owed;
use crate::review::memory::stored::Json;
use crate::review::memory::table::{Table, TableId};

/// The changesets whose adiffs release 0.3.0 was still to ask for.
const WANTED: Table<u32, ()> = Table::new(TableId::Wanted);
const OLD_FOLLOWED: Table<u32, Json<OldFollowed>> = Table::new(TableId::Followed);

/// What release 0.3.0 has in a `Followed` once it has had the adiff.
#[derive(Serialize, Deserialize)]
struct OldFollowed {
    condition: Option<(String, String)>,
}

/// Of the changeset feed.
pub(super) fn owe_feed_files(memory: &mut Memory) -> Result<()> {
    for sequence in memory.state()?.missing_comments {
        memory.owe(Owed::FeedFile(sequence))?;
    }
    memory.update_state(|state| state.missing_comments.clear())
}

/// That release has not counted a copy's edits, so its page's are taken. It has not cleaned the
/// remote of the source's withdrawals either. This is due until a round has named the source.
pub(super) fn owe_adiffs(memory: &mut Memory, has_withdrawals: bool) -> Result<()> {
    if memory.state()?.following.is_none_or(|following| following.source.is_some()) {
        return Ok(());
    }
    owe_feed_files(memory)?;
    memory.clear(&WANTED)?;
    if has_withdrawals {
        memory.owe(Owed::Withdrawal)?;
    }
    for changeset in memory.followed_changesets()? {
        let old = memory.get(&OLD_FOLLOWED, changeset)?;
        let followed =
            memory.followed(changeset)?.filter(|_| old.is_some_and(|old| old.condition.is_some()));
        let record = memory.record(changeset)?.filter(|record| !record.is_missing);
        let Some(mut followed) = followed else { continue };
        let is_published = record.is_some();
        let Summary { created, modified, deleted, .. } = record.unwrap_or_default().summary;
        let tally = Tally { edits: (created + modified + deleted) as u32, ..Tally::default() };
        followed.fetched = Some(Fetched { tally, is_published, ..Fetched::default() });
        memory.set_followed(changeset, &followed)?;
    }
    Ok(())
}
