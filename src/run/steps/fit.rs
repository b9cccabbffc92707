//! Whether settings, database, stage and feed fit each other. Finding that out changes nothing.

use anyhow::{Error, Result, bail, ensure};

use super::lookback::OPEN_SECONDS;
use super::zone::{self, Narrowing};
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::database::osmx::Database;
use crate::feed::Feed;
use crate::run::bucket::{Bucket, Entry};
use crate::run::settings::Settings;
use crate::run::stage::{Mode, Stage};

/// What a database says of itself.
pub(crate) struct Header {
    sequence: Option<u64>,
    pub timestamp: Option<Time>,
    zone: Option<String>,
    pub feed: Option<String>,
}

impl Header {
    pub fn read(settings: &Settings) -> Result<Header> {
        let database = Database::open(&settings.database)?;
        let snapshot = database.snapshot()?;
        Ok(Header {
            sequence: snapshot.sequence()?,
            timestamp: snapshot.timestamp()?,
            zone: snapshot.zone()?,
            feed: snapshot.feed_url()?,
        })
    }

    pub fn state(&self) -> Option<State> {
        let timestamp = self.timestamp.unwrap_or_default();
        self.sequence.map(|sequence| State { sequence, timestamp })
    }
}

/// How the database goes on in the feed.
pub(super) struct Fit {
    pub feed: Feed,
    pub newest: State,
    pub narrowing: Option<Narrowing>,
    /// The database's sequence is another feed's, so its time decides where to start.
    pub is_foreign: bool,
    /// The time of a snapshot that has no sequence in this feed.
    pub dumped: Option<Time>,
    /// The last sequence that need not be applied, and the last file that the database covers.
    /// None while the feed has not reached `dumped`.
    pub start: Option<(u64, State)>,
}

/// Refuses all that a run would refuse before its first file.
pub fn check_fit(settings: &Settings) -> Result<()> {
    examine(settings, &Header::read(settings)?).map(drop)
}

/// The part of that which needs no feed.
pub fn check_area(settings: &Settings) -> Result<()> {
    narrowing(settings, &Header::read(settings)?).map(drop)
}

/// The part of that which needs no database.
pub fn check_feed(settings: &Settings) -> Result<()> {
    let feed = settings.open_feed()?;
    furthest_in(&feed, feed.newest()?, &settings.stage()?, None).map(drop)
}

fn narrowing(settings: &Settings, header: &Header) -> Result<Option<Narrowing>> {
    let wanted = settings.zone()?;
    zone::check(&settings.stage()?, &settings.database, header.zone.clone(), wanted.as_ref())
}

pub(super) fn examine(settings: &Settings, header: &Header) -> Result<Fit> {
    let stage = settings.stage()?;
    let narrowing = narrowing(settings, header)?;
    let feed = settings.open_feed()?;
    let newest = feed.newest()?;
    let furthest = furthest_in(&feed, newest, &stage, header.sequence)?;
    let mut is_foreign = false;
    if let Some(state) = header.state() {
        let misfit = misfit(&feed, newest, state, &stage)?;
        let may_be_foreign =
            settings.area.is_some() && header.timestamp.is_some() && furthest != header.sequence;
        is_foreign = may_be_foreign && (misfit.is_some() || !feed.has_either(state.sequence)?);
        if let Some(misfit) = misfit.filter(|_| !is_foreign) {
            let may_widen = settings.area.is_none()
                && furthest.is_none()
                && Some(newest.timestamp) >= header.timestamp;
            let more = if may_widen { ", or set AREA= to follow a wider one" } else { "" };
            bail!("{misfit:#}{more}");
        }
    }

    let stored = header.state().filter(|_| !is_foreign);
    let dumped = if stored.is_none() { header.timestamp } else { stage.unfinished_dump()? };
    let start = match (stored, dumped) {
        (_, Some(dumped)) if newest.timestamp < dumped => None,
        (_, Some(dumped)) => Some(start_of_dump(&feed, dumped, stored)?),
        (Some(stored), None) => Some((stored.sequence, stored)),
        (None, None) => bail!(
            "{}: has neither sequence nor timestamp; remove it and import again with \
             IMPORT_FLAGS='--timestamp TIME' or '--sequence N'",
            settings.database.display()
        ),
    };
    if let Some((applied, _)) = start {
        check_from(settings, &stage, header)?;
        // A database is narrowed for good, so not by a run that cannot even get its first file.
        let is_loss = narrowing.as_ref().is_some_and(|narrowing| narrowing.is_loss);
        if is_loss && applied < newest.sequence {
            feed.state(applied + 1).and_then(|_| feed.change(applied + 1))?;
        }
    }
    Ok(Fit { feed, newest, narrowing, is_foreign, dumped, start })
}

/// The furthest sequence that the folder has reached, which must fit the feed. The `database`'s is
/// left for the caller to judge.
fn furthest_in(
    feed: &Feed,
    newest: State,
    stage: &Stage,
    database: Option<u64>,
) -> Result<Option<u64>> {
    let published = Bucket::beside(stage).state(&Entry::AdiffState)?;
    let furthest =
        stage.position()?.into_iter().chain(published).max_by_key(|state| state.sequence);
    if let Some(state) = furthest.filter(|state| Some(state.sequence) != database) {
        ensure!(
            misfit(feed, newest, state, stage)?.is_none(),
            "{}: has reached sequence {}, which does not fit this feed; it is the wrong feed, so \
             correct FEED=, or give the new feed a new working folder",
            stage.work().display(),
            state.sequence
        );
    }
    Ok(furthest.map(|state| state.sequence))
}

/// A dump overlaps the diffs around it.
fn start_of_dump(feed: &Feed, dumped: Time, stored: Option<State>) -> Result<(u64, State)> {
    let start = match stored {
        Some(stored) => stored.sequence,
        None => feed.last_before(dumped, OPEN_SECONDS)?,
    };
    let end = feed.last_before(dumped.plus(1), 0).unwrap_or(start).max(start);
    let unknown = State { sequence: end, timestamp: Time::UNKNOWN };
    Ok((start, feed.state_if_kept(end)?.unwrap_or(unknown)))
}

fn check_from(settings: &Settings, stage: &Stage, header: &Header) -> Result<()> {
    if !settings.values.is_typed("FROM") || settings.mode == Mode::Backfill {
        return Ok(());
    }
    let began = match stage.position()? {
        Some(_) => stage.progress()?.began.or(stage.clock()?.first()),
        None => header.timestamp,
    };
    let Some((from, began)) = settings.from.zip(began) else { return Ok(()) };
    ensure!(
        from >= began,
        "FROM={from} is before the snapshot's {began}, where a run begins; give a new WORK= folder an older extract as BASE=, or take published adiffs with ADIFFS="
    );
    Ok(())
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
