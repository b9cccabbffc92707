//! Where to read on in the changeset feed, after a change of its address or of the wanted time.

use anyhow::Result;

use super::missing;
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::checksum;
use crate::base::sys::log::note;
use crate::feed::{Feed, Reply};
use crate::review::changeset_feed;
use crate::review::memory::followed::{Followed, ReadingStart};
use crate::review::memory::owed::Owed;
use crate::review::memory::{self, Memory};
use crate::run::stage::Stage;

/// The files from `from` up to the position are read, owed, or noted as `unread`.
pub fn find(stage: &Stage, feed: &Feed, newest: State, from: Time) -> Result<State> {
    take_feed(stage, feed, newest)?;
    let (state, debt) =
        memory::change(stage, |memory| Ok((memory.state()?, memory.debt(Owed::FeedStart)?)))?;
    let known =
        state.following.and_then(|following| following.start).filter(|start| start.from == from);
    let debt = debt.filter(|_| known.is_some());
    let is_due = known.is_none() || debt.as_ref().is_some_and(|debt| debt.is_due(state.feed_time));
    if let Some(position) = state.comments.filter(|_| !is_due) {
        return Ok(position);
    }

    let found = changeset_feed::last_before(feed, from)?;
    // A server that lacks its old state files for a while looks like one that has dropped them.
    let reaches_back = found == 0
        || found == newest.sequence && newest.timestamp < from
        || feed.state_if_kept(found)?.is_some_and(|state| state.timestamp < from);
    let is_sound = reaches_back || feed.has_either(newest.sequence.saturating_sub(1))?;
    if !reaches_back && debt.is_none() {
        note!(
            "warning: {} shows nothing from before {from}, so changesets may be lacking; later runs look again",
            feed.address()
        );
    }
    let sequence = known.map_or(found, |known| known.sequence.min(found));
    memory::change(stage, |memory| {
        if reaches_back {
            memory.settle_debt(Owed::FeedStart)?;
        } else {
            let mut debt = debt.unwrap_or_default();
            debt.note(&Reply::<()>::NotFound, is_sound, state.feed_time);
            memory.set_debt(Owed::FeedStart, &debt)?;
        }
        move_start(memory, ReadingStart { from, sequence }, newest)
    })
}

/// Returns the position, which a later start may have passed.
fn move_start(memory: &mut Memory, start: ReadingStart, newest: State) -> Result<State> {
    let ReadingStart { sequence, .. } = start;
    let position = memory.state()?.comments.filter(|position| position.sequence >= sequence);
    let at_end = Some(newest).filter(|it| it.sequence == sequence && !it.timestamp.is_in_future());
    let position = position.or(at_end).unwrap_or(State { sequence, timestamp: Time::UNKNOWN });
    let following = memory.following()?;
    let before = following.start.map_or(position.sequence, |start| start.sequence);
    let [after, last] = following.unread.unwrap_or([before; 2]);
    let after = if sequence < before { sequence } else { after.max(sequence) };
    let last = last.max(before).min(position.sequence);

    memory.settle_feed_files(sequence)?;
    memory.update_state(|state| state.comments = Some(position))?;
    memory.update_following(|following| {
        following.start = Some(start);
        following.unread = (after < last).then_some([after, last]);
    })?;
    Ok(position)
}

/// Another address starts afresh. Unless it is a mirror, what the old one has listed is dropped.
fn take_feed(stage: &Stage, feed: &Feed, newest: State) -> Result<()> {
    let address = Some(checksum(feed.address()));
    let state = memory::change(stage, |memory| memory.state())?;
    let known = state.following.and_then(|following| following.feed);
    let is_other = match state.comments.filter(|_| known.is_some() && known != address) {
        Some(ours) if ours != newest => feed.state_if_kept(ours.sequence)? != Some(ours),
        _ => false,
    };
    memory::change(stage, |memory| {
        if known != address {
            memory.start_afresh(Owed::is_of_feed)?;
        }
        if is_other {
            changeset_feed::forget_files(memory)?;
            forget_listings(memory)?;
        }
        if is_other || changeset_feed::has_restarted(memory, newest)? {
            memory.update_following(|following| following.start = None)?;
        }
        memory.update_following(|following| following.feed = address)?;
        memory.update_state(|state| state.feed_time.see(newest))
    })
}

fn forget_listings(memory: &mut Memory) -> Result<()> {
    for changeset in memory.followed_changesets()? {
        let Some(followed) = memory.followed(changeset)? else { continue };
        if followed.is_published() {
            // The next listing must not pass for an older one.
            let unlisted = Followed { fetched: followed.fetched, ..Followed::default() };
            memory.set_followed(changeset, &unlisted)?;
        } else {
            missing::unlist(memory, changeset, &followed)?;
            memory.drop_followed(changeset)?;
        }
        memory.settle_debt(Owed::Adiff(changeset))?;
    }
    Ok(())
}
