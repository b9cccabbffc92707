//! Lists the changesets whose adiffs could not be had, with what the changeset feed tells of them.
//!
//! One is listed once it is half an hour old, unless the source fails. A worldwide one is listed only
//! after a day of asking, since feed readers keep what they have seen.

use anyhow::Result;

use crate::review::memory::Memory;
use crate::review::memory::followed::Followed;
use crate::review::memory::list::List;
use crate::review::memory::owed::{Debt, FeedTime};
use crate::review::memory::records::Record;

/// The changeset feed runs ahead of any maker of adiffs. Until it is so old, an adiff is only late.
const LATE_SECONDS: i64 = 30 * 60;
/// A changeset with a wider box seldom meets a town, and may be huge.
const WIDE_DEGREES: f64 = 2.0;
/// So long such a one is asked for before it is listed, since readers of a feed keep its entries.
const WIDE_WAIT_SECONDS: i64 = 86_400;

pub fn is_wide(followed: &Followed) -> bool {
    let size = |[west, south, east, north]: [f64; 4]| (east - west).max(north - south);
    followed.listing.bbox.is_some_and(|bbox| size(bbox) > WIDE_DEGREES)
}

pub fn is_young(Followed { comment, .. }: &Followed, time: FeedTime) -> bool {
    comment.closed_at.or(comment.created_at) > Some(time.now().plus(-LATE_SECONDS))
}

/// Whether nothing of it was had, or only a part that misses the area.
pub fn is_unknown(followed: &Followed) -> bool {
    !followed.is_published() && (followed.fetched.is_none() || followed.missing_edits().is_some())
}

/// After a request that has left it owed. Returns whether it is new on the site.
pub fn list_if_due(
    memory: &mut Memory,
    changeset: u32,
    followed: &Followed,
    debt: &Debt,
    time: FeedTime,
) -> Result<bool> {
    let has_waited_long =
        debt.awaited_since.is_some_and(|since| since.plus(WIDE_WAIT_SECONDS) <= time.now());
    let is_waiting = is_young(followed, time) || is_wide(followed) && !has_waited_long;
    if is_waiting || memory.is_reviewed(changeset)? || !is_unknown(followed) {
        return Ok(false);
    }
    let Followed { comment, listing, .. } = followed;
    let summary = followed.summary(changeset);
    let lists = List::usual(listing.uid);
    let record = Record { summary, lists, is_missing: true, ..Record::default() };
    if memory.set_record(changeset, &record)? {
        memory.mark_stale(changeset)?;
        if let Some((uid, start)) = listing.uid.zip(comment.created_at) {
            memory.meet(uid, changeset, start)?;
            memory.mark_later_ones(uid, changeset)?;
        }
    }
    memory.add_comment(changeset, comment.clone())?;
    memory.set_missing(changeset, true)
}

/// Takes it off the site, unless its adiff is about to take its place there.
pub fn unlist(memory: &mut Memory, changeset: u32, followed: &Followed) -> Result<()> {
    if memory.set_missing(changeset, false)?
        && !followed.is_published()
        && let Some(record) = memory.record(changeset)?
    {
        memory.set_record(changeset, &Record { lists: Vec::new(), ..record })?;
        memory.mark_stale(changeset)?;
    }
    Ok(())
}
