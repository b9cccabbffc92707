//! Reads the changeset feed, and owes the adiff of each wanted changeset that it lists.

use std::time::{Duration, Instant};

use anyhow::{Error, Result};

use super::position;
use super::scope::Scope;
use crate::base::format::changesets::{Comment, Listing};
use crate::base::format::state::State;
use crate::feed::Feed;
use crate::review::changeset_feed::{File, Reading};
use crate::review::memory::followed::Followed;
use crate::review::memory::owed::Owed;
use crate::review::memory::{self, Memory};
use crate::run::stage::Stage;

/// For so long a round reads the feed, before what it has found is fetched and reviewed.
const ROUND: Duration = Duration::from_secs(12);

/// Returns whether it has come to the end. What is new comes first, then what is owed if the
/// round `is_first`, and then the past. A file that fails is added to `failures`.
pub fn read(
    stage: &Stage,
    feed: &Feed,
    newest: Option<State>,
    scope: &Scope,
    is_first: bool,
    failures: &mut Vec<Error>,
) -> Result<bool> {
    let started = Instant::now();
    let Some(newest) = newest else { return Ok(false) };
    let mut position = position::find(stage, feed, newest, scope.from)?;

    let withdrawn = stage.withdrawn()?;
    let store = |memory: &mut Memory, file: File| {
        let mut listed = file.changesets.into_iter().filter(|one| !withdrawn.contains(one.0));
        listed.try_for_each(|(id, comment, listing)| take(memory, scope, id, comment, listing))
    };
    let is_wanted = |listing: &Listing| scope.meets(listing);
    let mut reading = Reading::begin(stage, feed, Some(newest), &is_wanted, &store)?;
    let mut is_read = false;
    while !is_read && started.elapsed() < ROUND {
        let reached = reading.read_on(position)?;
        is_read = std::mem::replace(&mut position, reached) == reached;
    }
    if is_first {
        failures.extend(reading.read_owed().err());
    }
    is_read = is_read && read_past(&mut reading, started)?;
    failures.extend(reading.failure);
    if is_read {
        memory::change(stage, |memory| {
            let now = memory.state()?.feed_time.now().known();
            memory.update_following(|following| following.caught_up = following.caught_up.or(now))
        })?;
    }
    Ok(is_read)
}

fn read_past(reading: &mut Reading, started: Instant) -> Result<bool> {
    while let Some([after, last]) =
        memory::change(reading.stage, |memory| Ok(memory.following()?.unread))?
    {
        reading.read_behind([after, last], |memory, reached| {
            memory.update_following(|it| it.unread = (reached < last).then_some([reached, last]))
        })?;
        if started.elapsed() >= ROUND {
            return Ok(false);
        }
    }
    Ok(true)
}

fn take(
    memory: &mut Memory,
    scope: &Scope,
    changeset: u32,
    comment: Comment,
    listing: Listing,
) -> Result<()> {
    let known = memory.followed(changeset)?.unwrap_or_default();
    let order = |comment: &Comment, listing: &Listing| {
        (comment.closed_at, listing.edits, comment.comments_count)
    };
    // A file that came late, or is read again, may be older than what is known.
    if order(&comment, &listing) < order(&known.comment, &known.listing) {
        return Ok(());
    }
    let mut fetched = known.fetched;
    if (comment.closed_at, &listing) != (known.comment.closed_at, &known.listing) {
        fetched.iter_mut().for_each(|fetched| fetched.is_outdated = true);
        if let Some(debt) = memory.debt(Owed::Adiff(changeset))? {
            memory.set_debt(Owed::Adiff(changeset), &debt.renewed())?;
        }
    }
    if memory.record(changeset)?.is_some() || fetched.as_ref().is_some_and(|it| it.is_published) {
        memory.add_comment(changeset, comment.clone())?;
    }
    scope.settle(memory, changeset, &Followed { comment, listing, fetched })
}
