//! Finds the changesets that may be open where the stage begins.
//!
//! A changeset closes after an idle hour, so the files of the hours before name all of them.
//! Reading too many does no harm: the stage lacks their edits too. Where the feed no longer has
//! those files, the database tells whose edits are that recent.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::base::format::state::State;
use crate::base::model::{Kind, Time};
use crate::base::sys::log::note;
use crate::base::sys::meter::Meter;
use crate::base::sys::parallel::{batches, map_in_order_with, workers};
use crate::database::osmx::{Database, Snapshot};
use crate::feed::Feed;

/// The idle hour, and two more for uploads that commit late.
pub const OPEN_SECONDS: u32 = 3 * 3600;
/// Ends the search in a feed whose timestamps lead nowhere.
const MAX_FILES: usize = 2000;
const IDS_PER_BATCH: usize = 4096;

pub struct Lookback<'a> {
    pub feed: &'a Feed,
    /// None in a backfill, which has a list of the changesets that begin in its range.
    pub database: Option<&'a Path>,
    pub newest: State,
    /// The last file that the stage has.
    pub staged: Option<u64>,
    /// The last file that it will not have.
    pub covered: State,
    /// The time of a snapshot without a sequence, which may lie inside the next file.
    pub dumped: Option<Time>,
}

/// The changesets that may be open.
pub struct Open {
    pub all: BTreeSet<u32>,
    /// Those with an edit in a file after `staged`.
    pub in_feed: BTreeSet<u32>,
    /// Every file since `staged` was read for them.
    pub saw_whole_gap: bool,
}

impl Lookback<'_> {
    pub fn changesets(&self) -> Result<Open> {
        let feed = self.feed;
        let last = self.covered.sequence;
        let mut found = BTreeSet::new();
        if let Some(dumped) = self.dumped.filter(|_| last < self.newest.sequence) {
            found.extend(feed.changesets_if_kept(last + 1, Some(dumped))?.into_iter().flatten());
        }
        // Any one timestamp may be wrong, so the start takes the lower of two, and the end needs two.
        let mut times = Vec::new();
        let mut whole_gap = true;
        // A feed's first file may follow edits that no file has.
        let mut lacks_files = self.staged.is_none();
        for sequence in (self.staged.map_or(1, |staged| staged + 1)..=last).rev() {
            times.extend(feed.state_if_kept(sequence)?.map(|state| state.timestamp));
            let start = times.iter().take(2).min().map(|time| time.plus(-i64::from(OPEN_SECONDS)));
            let is_early = |time: &Time| Some(*time) < start;
            let far_enough = times.iter().rev().take(2).filter(|time| is_early(time)).count() == 2;
            if far_enough || (last - sequence) as usize >= MAX_FILES {
                (whole_gap, lacks_files) = (false, false);
                break;
            }
            let Some(changesets) = feed.changesets_if_kept(sequence, None)? else {
                lacks_files = !times.last().is_some_and(is_early);
                whole_gap = false;
                break;
            };
            // A feed without changeset ids has nothing to tell, and its files may be large.
            let is_anonymous = changesets.iter().eq([&0]);
            found.extend(changesets);
            if is_anonymous && self.staged.is_none() {
                lacks_files = false;
                break;
            }
        }
        found.remove(&0);
        let mut all = found.clone();
        if let Some(database) = self.database.filter(|_| lacks_files) {
            note!(
                "warning: the feed lacks the hours before sequence {}, so an open changeset is known \
                 only if a recent version in the snapshot names it",
                last + 1
            );
            all.extend(recent_changesets(database)?);
        }
        Ok(Open { all, in_feed: found, saw_whole_gap: whole_gap })
    }
}

/// Those of the versions from the database's last hours. It reads all elements.
fn recent_changesets(database: &Path) -> Result<BTreeSet<u32>> {
    let database = Database::open(database)?;
    let snapshot = database.snapshot()?;
    let mut recent = BTreeSet::new();
    let Some(since) = snapshot.timestamp()?.map(|time| time.plus(-i64::from(OPEN_SECONDS))) else {
        return Ok(recent);
    };
    for kind in Kind::ALL {
        let read = |snapshot: &mut Snapshot, ids: Vec<u64>| {
            let authors = snapshot.elements(kind, &ids)?.into_iter().map(|element| element.author);
            let authors =
                authors.filter(|author| author.changeset != 0 && author.timestamp >= since);
            Ok(Vec::from_iter(authors.map(|author| author.changeset)))
        };
        let (count, ids) = snapshot.ids(kind, true)?;
        let task = format!("looking for open changesets among the {}s", kind.name());
        let mut meter = Meter::new(task, Some(count.div_ceil(IDS_PER_BATCH as u64)));
        let mut done = 0;
        let ids = batches(ids, IDS_PER_BATCH);
        map_in_order_with(database.snapshots(workers())?, ids, read, |changesets| {
            recent.extend(changesets);
            done += 1;
            meter.set(done);
            Ok(())
        })?;
    }
    Ok(recent)
}
