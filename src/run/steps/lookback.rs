//! Finds the changesets that may be open where the stage begins.
//!
//! A changeset closes after an idle hour, so the files of the hours before name all of them.
//! Reading too many does no harm: the stage lacks their edits too.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::log::note;
use crate::feed::Feed;

/// The idle hour, and two more for uploads that commit late.
pub const OPEN_SECONDS: u32 = 3 * 3600;
/// Ends the search in a feed whose timestamps lead nowhere.
const MAX_FILES: usize = 2000;

pub struct Lookback<'a> {
    pub feed: &'a Feed,
    pub newest: State,
    /// The last file that the stage has.
    pub staged: Option<u64>,
    /// The last file that it will not have.
    pub covered: State,
    /// The time of a snapshot without a sequence, which may lie inside the next file.
    pub dumped: Option<Time>,
}

impl Lookback<'_> {
    /// The changesets, and whether every file since `staged` was read for them.
    pub fn changesets(&self) -> Result<(BTreeSet<u32>, bool)> {
        let feed = self.feed;
        let last = self.covered.sequence;
        let mut found = BTreeSet::new();
        if let Some(dumped) = self.dumped.filter(|_| last < self.newest.sequence) {
            found.extend(feed.changesets_if_kept(last + 1, Some(dumped))?.into_iter().flatten());
        }
        // Any one timestamp may be wrong, so the start takes the lower of two, and the end needs two.
        let mut times = Vec::new();
        let mut whole_gap = true;
        for sequence in (self.staged.map_or(1, |staged| staged + 1)..=last).rev() {
            times.extend(feed.state_if_kept(sequence)?.map(|state| state.timestamp));
            let start = times.iter().take(2).min().map(|time| time.plus(-i64::from(OPEN_SECONDS)));
            let is_early = |time: &Time| Some(*time) < start;
            let far_enough = times.iter().rev().take(2).filter(|time| is_early(time)).count() == 2;
            if far_enough || (last - sequence) as usize >= MAX_FILES {
                whole_gap = false;
                break;
            }
            let Some(changesets) = feed.changesets_if_kept(sequence, None)? else {
                if !times.last().is_some_and(is_early) && sequence > 1 {
                    note!(
                        "warning: the feed no longer has sequence {sequence}, so a changeset that \
                         was open at sequence {last} may be published without its first edits"
                    );
                }
                whole_gap = false;
                break;
            };
            // A feed without changeset ids has nothing to tell, and its files may be large.
            let is_anonymous = changesets.iter().eq([&0]);
            found.extend(changesets);
            if is_anonymous && self.staged.is_none() {
                break;
            }
        }
        found.remove(&0);
        Ok((found, whole_gap))
    }
}
