//! When what is remembered of each changeset may go.

use anyhow::Result;

use super::Memory;
use super::stored::{Seconds, seconds};
use super::table::{Table, TableId};
use crate::base::model::Time;
use crate::base::sys::ledger::Direction;

/// What is dropped when its time has come. These numbers are stored.
#[derive(Clone, Copy)]
pub enum Expiry {
    /// The changeset's place on the front page. Until then, new settings make its page stale.
    Window = 1,
    /// The edits and the adiff, after the memory's days.
    Edits = 2,
    /// A comment whose changeset never came.
    Comment = 3,
}

impl Expiry {
    /// The changesets, by the time from which their age counts.
    fn table(self) -> Table<(Seconds, u32), ()> {
        Table::<(u32, Seconds, u32), ()>::new(TableId::Expiries).of(self as u32)
    }
}

impl Memory<'_> {
    pub fn expire_at(&mut self, expiry: Expiry, time: Time, changeset: u32) -> Result<()> {
        self.mark(&expiry.table(), (seconds(time), changeset)).map(drop)
    }

    /// The changesets that have yet to expire.
    pub fn unexpired(&self, expiry: Expiry) -> Result<Vec<u32>> {
        Ok(self.keys(&expiry.table())?.into_iter().map(|(_, changeset)| changeset).collect())
    }

    pub fn mark_unexpired_stale(&mut self, expiry: Expiry) -> Result<()> {
        self.unexpired(expiry)?.into_iter().try_for_each(|changeset| self.mark_stale(changeset))
    }

    /// Takes out the changesets whose time is before `limit`, and returns them.
    pub fn take_expired(&mut self, expiry: Expiry, limit: Time) -> Result<Vec<u32>> {
        let table = expiry.table();
        let mut expired = Vec::new();
        while let Some((time, changeset)) = self.nearest(&table, (0, 0), Direction::Up)?
            && time < seconds(limit)
        {
            self.delete(&table, (time, changeset))?;
            expired.push(changeset);
        }
        Ok(expired)
    }
}
