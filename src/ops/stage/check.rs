//! Sets database, stage and feed against each other at the start of an update.
//!
//! A database behind the stage catches up without publishing. A database ahead of it leaves a gap,
//! as does a new stage, and the changesets that are open there can never be whole.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::lookback::{Lookback, OPEN_SECONDS};
use crate::format::state::State;
use crate::model::Time;
use crate::store::bucket::{Bucket, Series};
use crate::store::feed::{Access, Feed};
use crate::store::osmx::Database;
use crate::store::stage::Stage;
use crate::sys::log::note;
use crate::sys::output::print;

/// Prints the sequence after which to apply files, and the one after which to publish them too.
/// It prints nothing while the feed has not reached the time of a snapshot without a sequence.
pub fn check(work: &Path, database: &Path, feed: &str, access: &Access) -> Result<()> {
    let (sequence, timestamp) = {
        let opened = Database::open(database)?;
        let snapshot = opened.snapshot()?;
        (snapshot.sequence()?, snapshot.timestamp()?)
    };
    let stored =
        sequence.map(|sequence| State { sequence, timestamp: timestamp.unwrap_or_default() });
    let stage = Stage::of_work(work)?;
    stage.upgrade(stored)?;
    stage.note_feed(feed)?;
    let feed = Feed::new(feed, access)?;
    let newest = feed.newest()?;
    if let Some(stored) = stored {
        check_fit(&feed, newest, stored, &stage)?;
    }
    let position = stage.position()?;
    let bucket = Bucket::of_work(work).state(Series::Adiffs)?;
    let furthest = position.into_iter().chain(bucket).max_by_key(|state| state.sequence);
    if let Some(state) = furthest.filter(|state| Some(state.sequence) != sequence) {
        check_fit(&feed, newest, state, &stage).ok().with_context(|| {
            format!(
                "{}: has reached sequence {}, which does not fit this feed; correct FEED=, or give \
                 the new feed a new working folder",
                work.display(),
                state.sequence
            )
        })?;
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
    stage.finish_dump()?;
    print(format!("{applied} {}\n", covered.sequence.max(staged.unwrap_or(0))))
}

/// A feed may correct a timestamp after we have read it, so the reading before may vouch for it.
fn check_fit(feed: &Feed, newest: State, state: State, stage: &Stage) -> Result<()> {
    let fit = |state: State| feed.check_fit(newest, state.sequence, state.timestamp.known());
    fit(state).or_else(|misfit| match stage.clock()?.latest() {
        [previous, last]
            if *last == state && last.sequence <= newest.sequence && fit(*previous).is_ok() =>
        {
            Ok(())
        }
        _ => Err(misfit),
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
    if lookback.staged.is_some() && !saw_whole_gap {
        open.extend(stage.changesets()?);
    }
    stage.give_up(&open)?;
    let mut batch = stage.batch("begin")?;
    stage.set_position(&mut batch, covered)?;
    batch.commit()?;
    if covered.timestamp.known().is_some() { stage.tick(covered) } else { Ok(()) }
}
