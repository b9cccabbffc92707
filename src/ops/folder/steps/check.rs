//! Sets database, stage and feed against each other at the start of an update.
//!
//! A database behind the stage catches up without publishing. A database ahead of it leaves a gap,
//! as does a new stage, and the changesets that are open there can never be whole.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Error, Result, bail, ensure};

use super::lookback::{Lookback, OPEN_SECONDS};
use super::zone;
use crate::format::state::State;
use crate::model::Time;
use crate::ops::criteria::area::Area;
use crate::store::bucket::{Bucket, Series};
use crate::store::feed::{Access, Feed};
use crate::store::osmx::Database;
use crate::store::stage::Stage;
use crate::sys::log::note;
use crate::sys::output::print;

/// The settings that the stage must know of.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// How to reach the feed.
    pub access: Access,
    /// The area to which change files will be trimmed.
    pub area: Option<Area>,
    /// Merged changesets are to wait for `stage-review`.
    pub review: bool,
}

/// Prints the sequence after which to apply files, and the one after which to publish them too.
/// It prints nothing while the feed has not reached the time of a snapshot without a sequence.
pub fn check(work: &Path, database: &Path, feed: &str, settings: &Settings) -> Result<()> {
    let (mut sequence, timestamp, stored_zone) = {
        let opened = Database::open(database)?;
        let snapshot = opened.snapshot()?;
        (snapshot.sequence()?, snapshot.timestamp()?, snapshot.zone()?)
    };
    let mut stored =
        sequence.map(|sequence| State { sequence, timestamp: timestamp.unwrap_or_default() });
    let (stage, bucket) = (Stage::of_work(work)?, Bucket::of_work(work));
    stage.upgrade(stored)?;
    stage.note_feed(feed)?;
    zone::settle(
        &stage,
        database,
        stored_zone,
        settings.area.as_ref().map(Area::zone).transpose()?.as_ref(),
    )?;
    stage.review().set_enabled(settings.review, &bucket)?;

    let feed = Feed::new(feed, &settings.access)?;
    let (newest, position) = (feed.newest()?, stage.position()?);
    let furthest = position
        .into_iter()
        .chain(bucket.state(Series::Adiffs)?)
        .max_by_key(|state| state.sequence);
    if let Some(state) = furthest.filter(|state| Some(state.sequence) != sequence) {
        ensure!(
            misfit(&feed, newest, state, &stage)?.is_none(),
            "{}: has reached sequence {}, which does not fit this feed; it is the wrong feed, so \
             correct FEED=, or give the new feed a new working folder",
            work.display(),
            state.sequence
        );
    }
    if let Some(state) = stored {
        let misfit = misfit(&feed, newest, state, &stage)?;
        let may_be_foreign = settings.area.is_some()
            && timestamp.is_some()
            && furthest.is_none_or(|furthest| furthest.sequence != state.sequence);
        if may_be_foreign && (misfit.is_some() || !feed.has_either(state.sequence)?) {
            note!(
                "the snapshot's sequence {} is not this feed's, so its time decides where to start",
                state.sequence
            );
            Database::open_to_write(database)?.forget_sequence()?;
            (stored, sequence) = (None, None);
        } else if let Some(misfit) = misfit {
            return Err(misfit);
        }
    }

    let dumped = if stored.is_none() { timestamp } else { stage.unfinished_dump()? };
    let (applied, covered) = match (stored, dumped) {
        (_, Some(dumped)) if newest.timestamp < dumped => {
            note!(
                "the feed ends at {}, before the snapshot's {dumped}; waiting for it",
                newest.timestamp
            );
            return Ok(());
        }
        (_, Some(dumped)) => {
            // A dump overlaps the diffs around it.
            let start = sequence.map_or_else(|| feed.last_before(dumped, OPEN_SECONDS), Ok)?;
            let end = feed.last_before(dumped.plus(1), 0).unwrap_or(start).max(start);
            note!(
                "{} has no sequence: replaying from {}, and publishing after {dumped}",
                database.display(),
                start + 1
            );
            (
                start,
                feed.state_if_kept(end)?
                    .unwrap_or(State { sequence: end, timestamp: Time::UNKNOWN }),
            )
        }
        (Some(stored), None) => (stored.sequence, stored),
        (None, None) => bail!(
            "{}: has neither sequence nor timestamp; remove it and import again with \
             IMPORT_FLAGS='--timestamp TIME' or '--sequence N'",
            database.display()
        ),
    };
    let staged = position.map(|position| position.sequence);
    if staged < Some(covered.sequence) {
        begin_after(&stage, Lookback { feed: &feed, newest, staged, covered, dumped })?;
    } else if let Some(staged) = staged.filter(|&staged| staged > applied) {
        note!(
            "the database is at sequence {applied}: up to {staged}, files are applied and not published again"
        );
    }
    stage.catch_up_clock()?;
    stage.finish_dump()?;
    print(format!("{applied} {}\n", covered.sequence.max(staged.unwrap_or(0))))
}

/// A feed may correct a timestamp after we have read it, so the reading before may vouch for it.
fn misfit(feed: &Feed, newest: State, state: State, stage: &Stage) -> Result<Option<Error>> {
    let misfit = |state: State| feed.misfit(newest, state.sequence, state.timestamp.known());
    let Some(error) = misfit(state)? else { return Ok(None) };
    Ok(match *stage.clock()?.latest() {
        [previous, last] if last == state && last.sequence <= newest.sequence => {
            misfit(previous)?.map(|_| error)
        }
        _ => Some(error),
    })
}

/// Moves the stage past files that it will never have.
fn begin_after(stage: &Stage, lookback: Lookback) -> Result<()> {
    let covered = lookback.covered;
    if let Some(staged) = lookback.staged {
        note!(
            "the stage ends at sequence {staged} and the database has passed it: {} to {} get no \
             adiffs, and the changesets open in them are left out",
            staged + 1,
            covered.sequence
        );
    }
    let (mut open, saw_whole_gap) = lookback.changesets()?;
    let lacking = if lookback.staged.is_some() { open.clone() } else { BTreeSet::new() };
    if lookback.staged.is_some() && !saw_whole_gap {
        open.extend(stage.changesets()?);
    }
    stage.give_up(&open, &lacking)?;
    let mut batch = stage.batch("begin")?;
    stage.set_position(&mut batch, covered)?;
    batch.commit()
}
