//! Brings database and stage in line with the feed and the settings, at the start of an update.
//!
//! A database behind the stage catches up without publishing. A database ahead of it leaves a gap,
//! as does a new stage, and the changesets that are open there can never be whole.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};

use super::authors;
use super::fit::{Fit, Header, examine};
use super::lookback::{Lookback, Open};
use crate::base::format::state::State;
use crate::base::sys::log::note;
use crate::base::sys::output::print;
use crate::base::sys::{AtPath, publish};
use crate::database::osmx::Database;
use crate::run::bucket::{Bucket, Entry};
use crate::run::settings::Settings;
use crate::run::stage::{Mode, Remote, Stage, Transition};

/// Prints the sequence after which to apply files, and the one after which to publish them too.
/// It prints nothing while the feed has not reached the time of a snapshot without a sequence.
pub fn check(settings: &Settings) -> Result<()> {
    let stage = settings.stage()?;
    let database = &*settings.database;
    let header = Header::read(settings)?;
    let bucket = Bucket::beside(&stage);
    ensure_one_file_system(&stage, &bucket)?;
    let fit = examine(settings, &header)?;
    let position = stage.position()?;
    explain(settings, &stage, &header, &fit)?;
    let Fit { feed, newest, narrowing, is_foreign, dumped, start } = fit;
    let Some((applied, covered)) = start else { return Ok(()) };
    if settings.review.is_on() && !stage.progress()?.knows_authors {
        authors::list_for_review(&stage, database)?;
    }
    take_settings(&stage, &bucket, settings, newest)?;
    let lookback = |staged, covered, dumped| {
        let database = (settings.mode == Mode::Live).then_some(database);
        Lookback { feed: &feed, database, newest, staged, covered, dumped }
    };
    if let Some(covered) =
        position.filter(|_| narrowing.as_ref().is_some_and(|narrowing| narrowing.is_wider))
    {
        stage.give_up(&lookback(None, covered, None).changesets()?.all, &BTreeSet::new())?;
    }
    narrowing.map_or(Ok(()), |narrowing| narrowing.record(&stage, database))?;
    // A dump's header must name the feed that its sequence belongs to, or none.
    let address = feed.address();
    let may_be_mirror = header.state().is_some() && settings.area.is_none();
    let url = if address.starts_with("http") { &address } else { "" };
    if header.feed.is_some_and(|named| {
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
        begin_after(&stage, lookback(staged, covered, dumped))?;
    } else if let Some(staged) = staged.filter(|&staged| staged > applied) {
        note!(
            "the database is at sequence {applied}: up to {staged}, files are applied and not published again"
        );
    }
    stage.catch_up_clock()?;
    stage.finish_dump()?;
    print(format!("{applied} {}\n", plan.publish_after.unwrap_or(applied)))
}

/// Says why a run begins elsewhere than one might think.
fn explain(settings: &Settings, stage: &Stage, header: &Header, fit: &Fit) -> Result<()> {
    if let Some(State { sequence, .. }) = header.state().filter(|_| fit.is_foreign) {
        note!(
            "the snapshot's sequence {sequence} is not this feed's, so its time decides where to start"
        );
    }
    match (fit.dumped, fit.start) {
        (Some(dumped), None) => note!(
            "the feed ends at {}, before the snapshot's {dumped}; waiting for it",
            fit.newest.timestamp
        ),
        (Some(dumped), Some((start, _))) => note!(
            "{} has no sequence: replaying from {}, and publishing after {dumped}",
            settings.database.display(),
            start + 1
        ),
        (None, _) => {}
    }
    let is_first_run = stage.position()?.is_none() && settings.mode == Mode::Live;
    if let Some(began) = header.timestamp.filter(|began| settings.from > Some(*began))
        && is_first_run
        && settings.values.is_typed("FROM")
    {
        note!("FROM is after the snapshot's {began}, and a run publishes all from there on");
    }
    Ok(())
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
    let before = lock.progress().clone();
    let review = settings.review.is_on();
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
    lock.save()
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
    let Open { all: mut open, in_feed, saw_whole_gap } = lookback.changesets()?;
    let lacking = if lookback.staged.is_some() { in_feed } else { BTreeSet::new() };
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
