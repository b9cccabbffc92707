//! Follows the changeset feed, for the mappers' comments.
//!
//! The feed is best effort: its top state file has been empty, and stale for hours. So files are
//! tried past the one that it names, and one that is missing or damaged is asked for again later.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::format::adiff::{Reader, Verbatim};
use crate::format::changesets::{self, Comment};
use crate::format::state::State;
use crate::model::Time;
use crate::store::feed::{Access, CONNECTIONS, Feed};
use crate::store::memory::{self, Memory, ReviewState};
use crate::store::stage::{Lock, Stage, Transition};
use crate::sys::input::Input;
use crate::sys::log::note;
use crate::sys::meter::Meter;
use crate::sys::parallel::map_in_order_with;

const FILES_PER_COMMIT: u64 = 120;
/// A changeset comes again when it closes, so it is enough to start a little before its last edit.
const HEAD_START_SECONDS: i64 = 3600;
/// A missing file is asked for until so many have followed it: a day of the planet's.
const PATIENCE_FILES: u64 = 1440;
const MAX_MISSING: usize = 60;

/// None for a file that is missing or damaged.
type File = Option<Vec<(u32, Comment)>>;

/// Stores the comments that are new in `location`, for `build`.
pub fn fetch(work: &Path, location: &str, access: &Access) -> Result<()> {
    let (stage, feed) = (Stage::of_work(work)?, Feed::of_changesets(location, access)?);
    let Some(_reading) = stage.try_lock(Lock::Comments, Duration::ZERO)? else { return Ok(()) };
    let ReviewState { comments: position, missing_comments: mut missing, .. } =
        Memory::begin(&memory::open(&stage)?)?.state()?;
    let newest = match (feed.newest(), position) {
        (Err(error), Some(_)) => {
            note!("{error:#}");
            None
        }
        (newest, _) => Some(newest?),
    };
    let start = |time: Time| {
        let sequence = feed.last_before_or_first(time.plus(-HEAD_START_SECONDS))?;
        anyhow::Ok(State { sequence, timestamp: Time::UNKNOWN })
    };
    let mut position = match (position, newest) {
        (Some(ours), Some(theirs))
            if theirs.sequence < ours.sequence && theirs.timestamp > ours.timestamp =>
        {
            note!(
                "the changeset feed has started again, at {} after {}; following it",
                theirs.sequence,
                ours.sequence
            );
            missing.clear();
            start(ours.timestamp.known().unwrap_or(theirs.timestamp))?
        }
        (Some(position), _) => position,
        (None, _) => match earliest_time(&stage)? {
            Some(time) => start(time)?,
            None => return Ok(()),
        },
    };

    let (announced, first) = (newest.map_or(0, |newest| newest.sequence), position.sequence);
    let mut meter = (announced > first + FILES_PER_COMMIT)
        .then(|| Meter::new("reading comments", Some(announced - first)));
    let mut wanted = std::mem::take(&mut missing);
    loop {
        let before = position.sequence;
        // Past what is announced, one file at a time.
        let last = announced.clamp(before + 1, before + FILES_PER_COMMIT);
        wanted.extend(before + 1..=last);
        let mut files = Vec::new();
        let download = |_: &mut (), sequence| {
            Ok((sequence, read(&feed, sequence, sequence > before && sequence < announced)?))
        };
        let fetched = map_in_order_with(
            vec![(); CONNECTIONS.min(wanted.len())],
            wanted.drain(..).map(Ok),
            download,
            |(sequence, file)| {
                // A server that counts as osm-seed does announces one file more than it has.
                if file.is_some() || sequence < announced {
                    position.sequence = position.sequence.max(sequence);
                }
                match file {
                    Some(comments) => files.push((sequence <= before, comments)),
                    None if sequence <= position.sequence => missing.push(sequence),
                    None => {}
                }
                Ok(())
            },
        );
        if position.sequence > before {
            let state = newest.filter(|newest| newest.sequence == position.sequence);
            let state = state.or_else(|| feed.state_if_kept(position.sequence).ok().flatten());
            position.timestamp = state.map_or(position.timestamp, |state| state.timestamp);
        }
        missing.retain(|sequence| sequence + PATIENCE_FILES > position.sequence);
        missing.drain(..missing.len().saturating_sub(MAX_MISSING));
        if fetched.is_ok() || position.sequence > before {
            store(&stage, files, position, &missing)?;
        }
        fetched?;
        meter.iter_mut().for_each(|meter| meter.set(position.sequence - first));
        if position.sequence < last {
            break;
        }
    }
    stage.advance(Transition::CommentsRead(position.timestamp.known()))
}

fn read(feed: &Feed, sequence: u64, is_announced: bool) -> Result<File> {
    let file = feed.download(sequence)?.map(changesets::read);
    match &file {
        Some(Err(error)) if is_announced => note!("warning: passed over for now: {error:#}"),
        None if is_announced => {
            note!("warning: passed over for now: {} is missing", feed.change_url(sequence))
        }
        _ => {}
    }
    Ok(file.and_then(Result::ok))
}

/// Each file comes with whether it is late, and so may be older than what is known.
fn store(
    stage: &Stage,
    files: Vec<(bool, Vec<(u32, Comment)>)>,
    position: State,
    missing: &[u64],
) -> Result<()> {
    let ledger = memory::open(stage)?;
    let (mut memory, withdrawn) = (Memory::begin(&ledger)?, stage.withdrawn()?.changesets);
    for (is_late, comments) in files {
        for (changeset, comment) in comments {
            let is_outdated = is_late && memory.comment(changeset)?.is_some();
            if !withdrawn.contains(&changeset) && !is_outdated {
                memory.add_comment(changeset, comment)?;
            }
        }
    }
    memory.update_state(|state| {
        (state.comments, state.missing_comments) = (Some(position), missing.to_vec())
    })?;
    memory.commit()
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
    let oldest_read = stage.clock()?.first();
    // A backfill's changesets may be years older than any comment that is worth the wait.
    let reach = oldest_read.or(staged).map(|time| time.plus(-30 * 86_400));
    Ok([staged, oldest_read, waiting.max(reach).filter(|_| waiting.is_some())]
        .into_iter()
        .flatten()
        .min())
}
