//! Downloads one round of change files, several at once.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;

use crate::base::format::state::State;
use crate::base::sys::output::print;
use crate::base::sys::parallel::map_in_order_with;
use crate::base::sys::{AtPath, publish};
use crate::feed::CONNECTIONS;
use crate::run::settings::Settings;
use crate::run::stage::Mode;

const USUAL_BATCH: u32 = 60;
/// A round of large files ends early, to spare the disk.
const ROUND_BYTES: u64 = 100 << 20;

/// Prints `SEQUENCE TIMESTAMP LATER URL` for each file in order, as soon as it is there.
pub fn fetch(settings: &Settings, after: u64) -> Result<()> {
    let stage = settings.stage()?;
    let feed = settings.open_feed()?;
    let newest = feed.newest()?;
    let folder = stage.round();
    let bytes = AtomicU64::new(0);
    feed.check_fit(newest, after, None)?;
    publish::remove(&folder)?;
    let download = |_: &mut (), sequence: u64| {
        let state = if sequence == newest.sequence { newest } else { feed.state(sequence)? };
        // A backfill has written its feed itself.
        let (mut file, changesets) = if settings.mode == Mode::Backfill {
            (feed.unchecked_change(sequence)?, None)
        } else {
            feed.change_and_changesets(sequence).map(|(file, ids)| (file, Some(ids)))?
        };
        let path = folder.join(format!("{sequence}.osc.gz"));
        let copied = std::fs::create_dir_all(&folder)
            .and_then(|()| std::io::copy(&mut file, &mut File::create(&path)?));
        bytes.fetch_add(copied.at(&path)?, Relaxed);
        Ok((state, changesets))
    };
    let last =
        newest.sequence.min(after.saturating_add(settings.batch.unwrap_or(USUAL_BATCH).into()));
    let sequences = (after + 1..=last).take_while(|_| bytes.load(Relaxed) < ROUND_BYTES);
    // Checking a file from a folder takes a core, which the pipeline needs more.
    let workers = vec![(); if feed.is_remote() { CONNECTIONS } else { 1 }];
    map_in_order_with(workers, sequences.map(Ok), download, |(state, changesets)| {
        let State { sequence, timestamp } = state;
        let is_newest = sequence == newest.sequence;
        changesets.map_or(Ok(()), |changesets| stage.announce(sequence, &changesets, is_newest))?;
        print(format!(
            "{sequence} {timestamp} {} {}\n",
            newest.sequence - sequence,
            feed.change_url(sequence)
        ))
    })
}
