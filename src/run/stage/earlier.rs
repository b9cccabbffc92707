//! Reads a stage of an earlier format as it is, until a run has upgraded it.

use anyhow::Result;

use super::parts::numbered_entries;
use super::{FORMAT_VERSION, Progress, Stage};
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::publish;

/// Format 1's note of a dump's time, there until the feed has passed it.
const REPLAY_UNTIL_FILE: &str = "replay-until";
pub(crate) const POSITION_FILE: &str = "position";
pub(crate) const UPLOADED_FILE: &str = "uploaded";

impl Stage {
    /// Format 2 has no record, and tells these things by which files are there.
    pub(super) fn progress_of_format_2(&self) -> Result<Progress> {
        let staged = State::read(&self.path(POSITION_FILE))?;
        let arrived = State::read(&self.path(UPLOADED_FILE))?;
        let pending = numbered_entries(&self.path("pending"), "")?;
        let merged = pending.first().map(|first| first.0.saturating_sub(1));
        let indexed = State::read(&self.work().join("bucket-data/index/state.txt"))?;
        Ok(Progress {
            staged,
            merged: merged.or(staged.map(|state| state.sequence)),
            indexed: indexed.or(arrived),
            sent: arrived.map(|state| state.sequence),
            arrived,
            uploads: arrived.is_some(),
            review: self.path("review/new").is_dir(),
            ..Progress::default()
        })
    }

    /// Such a stage has no record of its remote. osmx-adiff-builder's counts too.
    pub fn is_of_earlier_release(&self) -> bool {
        self.version().is_ok_and(|version| version < FORMAT_VERSION)
            && ["clock", "split-adiffs"].iter().any(|name| self.path(name).exists())
    }

    /// The time of a dump whose overlap format 1's scripts were still replaying.
    pub fn unfinished_dump(&self) -> Result<Option<Time>> {
        Ok(Time::parse_full(self.text(REPLAY_UNTIL_FILE)?.trim()).ok())
    }

    pub fn finish_dump(&self) -> Result<()> {
        publish::remove(&self.path(REPLAY_UNTIL_FILE))
    }
}
