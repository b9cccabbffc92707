//! Sets database, stage and feed against each other at the start of an update.
//!
//! A database behind the stage catches up without publishing. A database ahead of it leaves a gap,
//! as does a new stage, and the changesets that are open there can never be whole.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Error, Result, bail, ensure};

use super::lookback::{Lookback, OPEN_SECONDS};
use super::zone;
use crate::format::state::State;
use crate::model::Time;
use crate::ops::criteria::area::Area;
use crate::ops::folder::purge;
use crate::ops::folder::settings::{Origin, Settings};
use crate::store::bucket::{Bucket, Entry};
use crate::store::feed::Feed;
use crate::store::memory::mappers;
use crate::store::osmx::Database;
use crate::store::stage::{Remote, Stage, Transition};
use crate::sys::log::note;
use crate::sys::output::print;
use crate::sys::{AtPath, publish};

/// Prints the sequence after which to apply files, and the one after which to publish them too.
/// It prints nothing while the feed has not reached the time of a snapshot without a sequence.
pub fn check(settings: &Settings) -> Result<()> {
    let (work, database, location) =
        (&settings.work, &*settings.database, settings.feed_location()?);
    let (mut sequence, timestamp, stored_zone, named_feed) = {
        let opened = Database::open(database)?;
        let snapshot = opened.snapshot()?;
        (snapshot.sequence()?, snapshot.timestamp()?, snapshot.zone()?, snapshot.feed_url()?)
    };
    let mut stored =
        sequence.map(|sequence| State { sequence, timestamp: timestamp.unwrap_or_default() });
    let stage = Stage::of_work(work)?;
    let bucket = Bucket::beside(&stage);
    ensure_one_file_system(&stage, &bucket)?;
    stage.upgrade(stored)?;
    let zone = settings.area.as_ref().map(Area::zone).transpose()?;
    let narrowing = zone::check(&stage, database, stored_zone, zone.as_ref())?;

    let feed = Feed::new(&location, &settings.access)?;
    let (newest, position) = (feed.newest()?, stage.position()?);
    let furthest = position
        .into_iter()
        .chain(bucket.state(&Entry::AdiffState)?)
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
    let mut is_foreign = false;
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
            is_foreign = true;
            (stored, sequence) = (None, None);
        } else if let Some(misfit) = misfit {
            let more =
                if settings.area.is_none() { ", or set AREA= to follow a wider one" } else { "" };
            bail!("{misfit:#}{more}");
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
    if settings.values.origin("FROM") == Origin::CommandLine && stage.live_folder().is_none() {
        check_from(
            settings.from,
            if position.is_some() {
                stage.progress()?.began.or(stage.clock()?.first())
            } else {
                timestamp
            },
            position.is_none(),
        )?;
    }
    // A database is narrowed for good, so not by a run that cannot even get its first file.
    let is_loss = narrowing.as_ref().is_some_and(|narrowing| narrowing.is_loss);
    if is_loss && applied < newest.sequence {
        feed.state(applied + 1).and_then(|_| feed.change(applied + 1))?;
    }
    if stage.live_folder().is_none() {
        settings.remember_feed(&location)?;
    }
    if settings.review.is_on() && !stage.progress()?.knows_authors {
        list_authors(&stage, database)?;
    }
    take_settings(&stage, &bucket, settings, newest)?;
    if let Some(covered) =
        position.filter(|_| narrowing.as_ref().is_some_and(|narrowing| narrowing.is_wider))
    {
        let (open, _) =
            Lookback { feed: &feed, newest, staged: None, covered, dumped: None }.changesets()?;
        stage.give_up(&open, &BTreeSet::new())?;
    }
    narrowing.map_or(Ok(()), |narrowing| narrowing.record(&stage, database))?;
    // A dump's header must name the feed that its sequence belongs to, or none.
    let (address, may_be_mirror) = (feed.address(), stored.is_some() && zone.is_none());
    let url = if address.starts_with("http") { &address } else { "" };
    if named_feed.is_some_and(|named| {
        named.trim_end_matches('/') != address && !(url.is_empty() && may_be_mirror)
    }) {
        Database::open_to_write(database)?.set_feed_url(url)?;
    }
    if is_foreign {
        Database::open_to_write(database)?.forget_sequence()?;
    }
    let plan = stage.progress()?.decide(Some(covered.sequence), Remote::NotAsked);
    let staged = position.map(|position| position.sequence);
    if plan.gap {
        begin_after(&stage, Lookback { feed: &feed, newest, staged, covered, dumped })?;
    } else if let Some(staged) = staged.filter(|&staged| staged > applied) {
        note!(
            "the database is at sequence {applied}: up to {staged}, files are applied and not published again"
        );
    }
    stage.catch_up_clock()?;
    stage.finish_dump()?;
    print(format!("{applied} {}\n", plan.publish_after.unwrap_or(applied)))
}

fn check_from(from: Option<Time>, began: Option<Time>, is_first_run: bool) -> Result<()> {
    let Some((from, began)) = from.zip(began) else { return Ok(()) };
    ensure!(
        from >= began,
        "FROM={from} is before the snapshot's {began}, where a run begins; give a new WORK= folder an older extract as BASE=, or take published adiffs with ADIFFS="
    );
    if is_first_run && from > began {
        note!("FROM is after the snapshot's {began}, and a run publishes all from there on");
    }
    Ok(())
}

/// For the review, before any change file overwrites them.
fn list_authors(stage: &Stage, database: &Path) -> Result<()> {
    let mut batch = stage.batch("authors")?;
    let draft = batch.draft(stage.review().mapper_list("snapshot".as_ref()));
    mappers::write_list(&Database::open(database)?.snapshot()?, &draft)?;
    stage.commit(&mut batch, Some(Transition::AuthorsListed))
}

/// Files move between the two by rename.
fn ensure_one_file_system(stage: &Stage, bucket: &Bucket) -> Result<()> {
    let changesets = bucket.folder().join("changesets");
    publish::create_folder(&changesets)?;
    let device = |folder: &Path| folder.metadata().map(|metadata| metadata.dev()).at(folder);
    ensure!(
        device(stage.folder())? == device(&changesets)?,
        "{}: is on another file system than {}, so files cannot appear atomically; move it",
        bucket.folder().display(),
        stage.folder().display()
    );
    Ok(())
}

fn take_settings(stage: &Stage, bucket: &Bucket, settings: &Settings, newest: State) -> Result<()> {
    let mut lock = stage.merge_lock()?;
    let (before, review) = (lock.progress().clone(), settings.review.is_on());
    let published = bucket.state(&Entry::AdiffState)?.map(|state| state.sequence);
    lock.apply(Transition::RunBegun {
        uploads: settings.bucket.is_some(),
        review,
        feed: newest.sequence,
        published,
    });
    if review && !before.review {
        let files = bucket.changesets()?.into_iter().map(|(id, path)| (id, Some(path)));
        stage.review().enqueue(&lock, files)?;
    }
    lock.save()?;
    drop(lock);
    if before.purge_due {
        purge::finish(stage, &stage.withdrawn()?)?.warn();
    }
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
    let mut lock = stage.merge_lock()?;
    let progress = lock.progress();
    // Another copy has given out the ids of the gap's minutes, which must not get empty files.
    if progress.uploads && progress.remote_ahead > lookback.staged {
        publish::remove(&stage.onramp_ledger_path())?;
        publish::remove(&Bucket::beside(stage).path(&Entry::OnrampStatus))?;
    }
    lock.apply(Transition::PassedOver(covered));
    lock.save()
}
