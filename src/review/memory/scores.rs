//! Each changeset's likelihood of being undone, by its end, so that a later one can be ranked among them.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::Memory;
use super::stored::{Seconds, seconds};
use super::table::{Table, TableId};
use crate::base::model::Time;
use crate::base::sys::ledger::Direction;

/// By a changeset's end and its id.
const SCORES: Table<(Seconds, u32), f32> = Table::new(TableId::Scores);

/// The API closes a changeset after so long without an edit. One that ended this long before
/// another began is whole, however the feed was batched.
pub const IDLE_SECONDS: i64 = 3600;
/// A day, for which a changeset may stay open, and an idle hour.
const OPEN_SECONDS: Seconds = 90_000;

impl Memory<'_> {
    /// The changeset that ended first.
    pub(super) fn first_scored(&self) -> Result<Option<u32>> {
        Ok(self.nearest(&SCORES, (0, 0), Direction::Up)?.map(|(_, changeset)| changeset))
    }

    pub fn set_score(&mut self, changeset: u32, end: Time, score: f32) -> Result<()> {
        self.put(&SCORES, (seconds(end), changeset), &score).map(drop)
    }

    /// `end` is the one that the score was set with.
    pub fn drop_score(&mut self, changeset: u32, end: Time) -> Result<()> {
        self.delete(&SCORES, (seconds(end), changeset)).map(drop)
    }

    /// Of the last `count` changesets that had closed at `start`.
    pub fn scores_before(&self, start: Time, count: usize) -> Result<Vec<f32>> {
        let mut scores = Vec::new();
        let closed = seconds(start.plus(-IDLE_SECONDS));
        self.scan(&SCORES, (closed, 0), Direction::Down, |_, score| {
            scores.push(score);
            scores.len() < count
        })?;
        Ok(scores)
    }

    /// The changesets for which those with these `ends` may be among the last `count`.
    pub fn compared_with(&self, ends: RangeInclusive<Time>, count: usize) -> Result<Vec<u32>> {
        let mut found = Vec::new();
        let mut later_ones = 0;
        let mut limit = Seconds::MAX;
        let first = seconds(ends.start().plus(IDLE_SECONDS));
        self.scan(&SCORES, (first, 0), Direction::Up, |(end, changeset), _| {
            later_ones += usize::from(end > seconds(*ends.end()));
            if later_ones == count {
                limit = end.saturating_add(OPEN_SECONDS);
            }
            found.push(changeset);
            end < limit
        })?;
        Ok(found)
    }
}
