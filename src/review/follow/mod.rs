//! Takes another's published adiffs into the bucket, in place of making them. The changeset feed
//! says which are wanted. From there on, the review and the upload are the usual ones.
//!
//! `scope` says what is wanted, `listings` puts that on the list of what is owed, and `adiffs` and
//! `withdrawals` get it from the `source`. Each goes on when another fails.

mod adiffs;
mod intake;
mod listings;
mod missing;
mod position;
mod scope;
mod source;
mod withdrawals;

use std::path::Path;

use anyhow::Result;

use self::intake::Health;
use self::scope::Scope;
use self::source::Source;
use super::memory::{self, Memory};
use crate::base::sys::log::note;
use crate::base::sys::output::print;
use crate::feed::{Access, Feed, Published};
use crate::run::settings::Settings;
use crate::run::stage::{Mode, Stage, Transition};
use crate::run::status::Following;

/// None for a folder that does not follow.
pub fn status(work: &Path) -> Result<Option<Following>> {
    let stage = Stage::of_work(work)?;
    if stage.mode()? != Mode::Following {
        return Ok(None);
    }
    let ledger = memory::open(&stage)?;
    let memory = Memory::begin(&ledger)?;
    Ok(Some(Following {
        sequence: memory.state()?.comments.map(|state| state.sequence),
        fetched: memory.following()?.fetched,
        missing: memory.count_missing()?,
        owed: memory.count_owed()?,
    }))
}

/// Does one round, and prints `more` if another must follow. A run asks for each thing once.
/// `withdraw` takes what the source has withdrawn out of all that was published.
pub fn round(
    settings: &Settings,
    is_first: bool,
    withdraw: fn(&Settings) -> Result<()>,
) -> Result<()> {
    let stage = settings.stage()?;
    let (of_adiffs, of_feed) = settings.followed_locations()?;
    let published = Published::new(of_adiffs, &settings.access)?;
    // FETCH_FLAGS may hold the secrets of the adiffs' server.
    let access = Access { patience: settings.access.patience, ..Access::default() };
    let feed = Feed::of_changesets(of_feed, &access)?;
    let mut failures = Vec::new();

    let newest = match feed.newest() {
        Err(error) if stage.mode()? == Mode::Following => {
            failures.push(error);
            None
        }
        newest => Some(newest?),
    };
    let scope = Scope::take(settings, &stage, &published, newest, is_first)?;
    let read = listings::read(&stage, &feed, newest, &scope, is_first, &mut failures);
    let has_more_listings = newest.is_some() && matches!(read, Ok(false));
    let is_read = read.unwrap_or_else(|error| {
        failures.push(error);
        false
    });
    let position = memory::change(&stage, |memory| Ok(memory.state()?.comments))?;
    let reached = position.and_then(|position| position.timestamp.known());
    stage.advance(Transition::Followed {
        reached,
        uploads: settings.bucket.is_some(),
        review: settings.review.is_on(),
    })?;

    let source = Source::new(&stage, published, &scope)?;
    let mut is_answered = true;
    if is_first {
        let learnt = withdrawals::learn(&stage, &source);
        is_answered = learnt.is_ok();
        failures.extend(learnt.err());
        failures.extend(withdraw(settings).err());
    }
    let fetched = adiffs::fetch(settings, &stage, &source, &scope, !has_more_listings)?;
    let goes_on = fetched.health != Health::Fails;
    let is_caught_up = goes_on && is_read && !fetched.has_more;
    if is_caught_up {
        stage.advance(Transition::CaughtUp)?;
    }
    memory::change(&stage, |memory| {
        memory.update_following(|following| {
            source.store(following);
            if is_caught_up && is_answered && fetched.health != Health::Doubtful {
                following.fetched = position;
            }
        })
    })?;

    if let Some(newest) = newest.filter(|_| has_more_listings || fetched.published > 0) {
        note!(
            "the changesets are read up to {} of {}; {} new adiffs meet the area",
            reached.unwrap_or(scope.from),
            newest.timestamp,
            fetched.published
        );
    }
    if goes_on && (has_more_listings || fetched.has_more) {
        print("more\n")?;
    }
    failures.extend(fetched.failure);
    let last = failures.pop();
    failures.iter().for_each(|error| note!("{error:#}"));
    last.map_or(Ok(()), Err)
}
