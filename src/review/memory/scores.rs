//! Each changeset's likelihood of being undone, by its end, so that a later one can be ranked among them.

use anyhow::Result;

use super::{Key, Memory, Table, number};
use crate::base::model::Time;
use crate::base::sys::ledger::Direction;

/// The API closes a changeset after so long without an edit. One that ended this long before
/// another began is whole, however the feed was batched.
const IDLE_SECONDS: i64 = 3600;

fn key(end: Time, changeset: u32) -> Key {
    Table::Scores.key().and_time(end).and(changeset)
}

impl Memory<'_> {
    /// The changeset that ended first.
    pub(super) fn first_scored(&self) -> Result<Option<u32>> {
        let (table, mut first) = (Table::Scores.key(), None);
        self.scan(&table, &table, Direction::Up, |key, _| {
            first = Some(number(key, 1));
            false
        })?;
        Ok(first)
    }

    /// `ends` are the changeset's before and now.
    pub fn set_score(
        &mut self,
        changeset: u32,
        [before, now]: [Option<Time>; 2],
        score: f32,
    ) -> Result<()> {
        if let Some(end) = before.filter(|_| before != now) {
            self.delete(&key(end, changeset))?;
        }
        now.map_or(Ok(()), |end| {
            self.put_bytes(&key(end, changeset), &score.to_be_bytes()).map(drop)
        })
    }

    /// Of the last `count` changesets that had closed at `start`.
    pub fn scores_before(&self, start: Time, count: usize) -> Result<Vec<f32>> {
        let mut scores = Vec::new();
        self.scan(
            &Table::Scores.key(),
            &key(start.plus(-IDLE_SECONDS), 0),
            Direction::Down,
            |_, score| {
                scores.push(f32::from_bits(number(score, 0)));
                scores.len() < count
            },
        )?;
        Ok(scores)
    }

    /// The changesets for which those that ended in this span may be among the last `count`.
    pub fn compared_with(&self, [first, last]: [Time; 2], count: usize) -> Result<Vec<u32>> {
        let (mut found, mut beyond, mut limit) = (Vec::new(), 0, u32::MAX);
        self.scan(
            &Table::Scores.key(),
            &key(first.plus(IDLE_SECONDS), 0),
            Direction::Up,
            |key, _| {
                beyond += usize::from(number(key, 0) > super::seconds(last));
                if beyond == count {
                    // One that began by now may stay open for a day.
                    limit = number(key, 0).saturating_add(90_000);
                }
                found.push(number(key, 1));
                number(key, 0) < limit
            },
        )?;
        Ok(found)
    }
}
