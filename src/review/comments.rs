//! Follows the changeset feed, for the mappers' comments.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::changeset_feed::{self, File, Reading};
use super::memory::{self, Memory};
use crate::base::format::adiff::{Reader, Verbatim};
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::input::Input;
use crate::base::sys::log::note;
use crate::base::sys::meter::Meter;
use crate::feed::{Access, Feed, Patience};
use crate::run::settings::Settings;
use crate::run::stage::{Lock, Stage, Transition};

/// Stores the comments that are new in `feed`. It waits `patience` for another process
/// that is doing the same.
pub fn fetch_or_warn(settings: &Settings, feed: &str, patience: Duration) {
    // FETCH_FLAGS may hold the other feed's secrets.
    let access =
        Access { patience: Patience { retries: 0, ..Patience::default() }, ..Access::default() };
    fetch(&settings.work, feed, &access, patience)
        .unwrap_or_else(|error| note!("going on without new comments: {error:#}"));
}

fn fetch(work: &Path, location: &str, access: &Access, patience: Duration) -> Result<()> {
    let stage = Stage::of_work(work)?;
    let feed = Feed::of_changesets(location, access)?;
    let Some(_reading) = stage.try_lock(Lock::Comments, patience)? else { return Ok(()) };
    let newest = feed.newest();
    let withdrawn = stage.withdrawn()?;

    let stored = memory::change(&stage, |memory| Ok(memory.state()?.comments))?;
    let newest = match newest {
        Err(error) if stored.is_some() => {
            note!("{error:#}");
            None
        }
        newest => Some(newest?),
    };
    let has_restarted = match newest {
        Some(newest) => {
            memory::change(&stage, |memory| changeset_feed::has_restarted(memory, newest))?
        }
        None => false,
    };

    let position = match stored {
        Some(stored) if !has_restarted => stored,
        _ => {
            let known = stored.and_then(|stored| stored.timestamp.known());
            let Some(from) = known.map_or_else(|| earliest_time(&stage), |time| Ok(Some(time)))?
            else {
                return Ok(());
            };
            State { sequence: changeset_feed::last_before(&feed, from)?, timestamp: Time::UNKNOWN }
        }
    };
    let store = |memory: &mut Memory, File { is_late, changesets }: File| {
        for (changeset, comment, _) in changesets {
            let is_outdated = is_late && memory.comment(changeset)?.is_some();
            if !withdrawn.contains(changeset) && !is_outdated {
                memory.add_comment(changeset, comment)?;
            }
        }
        Ok(())
    };
    let mut reading = Reading::begin(&stage, &feed, newest, &|_| true, &store)?;
    let reached = read_to_end(&mut reading, position)?;
    stage.advance(Transition::CommentsRead(reached.timestamp.known()))?;
    reading.read_owed()?;
    reading.failure.map_or(Ok(()), Err)
}

fn read_to_end(reading: &mut Reading, start: State) -> Result<State> {
    let total = reading.newest.map(|newest| newest.sequence.saturating_sub(start.sequence));
    let mut meter = Meter::new("reading comments", total);
    let mut position = start;
    loop {
        let reached = reading.read_on(position)?;
        if reached == position {
            return Ok(reached);
        }
        meter.set(reached.sequence - start.sequence);
        position = reached;
    }
}

/// Of the changesets under review, or else of the stage.
fn earliest_time(stage: &Stage) -> Result<Option<Time>> {
    let staged = stage.position()?.and_then(|position| position.timestamp.known());
    let osm_base = |path: &Path| {
        let mut reader = Reader::new(Input::open(path).ok()?);
        reader.next(Verbatim::Always).ok()?;
        reader.meta().osm_base
    };
    // The lowest id is the oldest changeset.
    let waiting = stage.review().adiffs()?.into_iter().min().and_then(|(_, path)| osm_base(&path));
    let ledger = memory::open(stage)?;
    let began = stage.progress()?.began.or(stage.clock()?.first());
    let memory = Memory::begin(&ledger)?;
    let reviewed = memory.changesets()?.first().map(|&first| memory.record(first)).transpose()?;
    let oldest =
        reviewed.flatten().and_then(|record| record.summary.start).into_iter().chain(waiting).min();
    // A backfill's changesets may be years older than any comment that is worth the wait.
    let reach = began.or(staged).map(|time| time.plus(-30 * 86_400));
    Ok([
        staged,
        stage.clock()?.first(),
        oldest.map(|oldest| reach.map_or(oldest, |reach| reach.max(oldest))),
    ]
    .into_iter()
    .flatten()
    .min())
}
