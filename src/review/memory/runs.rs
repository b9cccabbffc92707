//! A mapper's small changesets in a row, whose harm adds up. Nothing is stored for that: a run is
//! read from their records whenever a priority is written.
//!
//! A changeset is small if it has up to ten changes, at least a quarter of them harm. It counts its
//! mapper's others of that sort in the 24 hours before, among their last 50. The first few of a run are
//! not marked afterwards.

use anyhow::Result;

use super::Memory;
use super::records::{Record, Signs};
use super::stored::seconds;
use crate::base::format::summary::Summary;
use crate::base::sys::ledger::Direction;

/// A run reaches back so long, and over so many of its mapper's changesets.
const RUN_SECONDS: u32 = 86_400;
const MAX_RUN_CHANGESETS: usize = 50;

/// What came before a changeset in its run.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub changesets: usize,
    pub harm: f64,
}

impl Signs {
    pub fn harm_in_run(&self) -> Option<f64> {
        self.joins_run.then_some(self.harm)
    }
}

impl Memory<'_> {
    pub fn run_before(&self, changeset: u32, record: &Record) -> Result<Run> {
        if !record.signs.joins_run {
            return Ok(Run::default());
        }
        let earlier = self.run_from(changeset, &record.summary, Direction::Down)?;
        Ok(Run { changesets: earlier.len(), harm: earlier.iter().map(|(_, harm)| harm).sum() })
    }

    /// Marks as stale the later changesets whose run may hold this one.
    pub fn mark_rest_of_run(&mut self, changeset: u32, summary: &Summary) -> Result<()> {
        let later = self.run_from(changeset, summary, Direction::Up)?;
        later.into_iter().try_for_each(|(other, _)| self.mark_stale(other))
    }

    /// Each with its harm.
    fn run_from(
        &self,
        changeset: u32,
        summary: &Summary,
        direction: Direction,
    ) -> Result<Vec<(u32, f64)>> {
        let (Some(uid), Some(start)) = (summary.uid, summary.start) else { return Ok(Vec::new()) };
        let mut near = Vec::new();
        self.scan_mapper(uid, changeset, direction, |other, began| {
            let is_near = began.abs_diff(seconds(start)) <= RUN_SECONDS;
            if is_near && other != changeset {
                near.push(other);
            }
            is_near && near.len() < MAX_RUN_CHANGESETS
        })?;
        let mut run = Vec::new();
        for other in near {
            let harm = self.shared_record(other)?.and_then(|record| record.signs.harm_in_run());
            run.extend(harm.map(|harm| (other, harm)));
        }
        Ok(run)
    }
}
