//! The record of what is withdrawn, with which each step hides that as it writes.

mod hide;
mod traces;

use anyhow::{Context, Result};

pub use self::traces::Withdrawn;
use super::{Stage, Transition};
use crate::base::sys::publish::Batch;

pub(super) const FILE: &str = "withdrawn";

impl Stage {
    pub fn withdrawn(&self) -> Result<Withdrawn> {
        let remedy = "is damaged; remove the line, and run `make withdraw` for its changeset again";
        let mut withdrawn = Withdrawn::default();
        for (number, line) in (1..).zip(self.text(FILE)?.lines()) {
            withdrawn
                .add_line(line)
                .with_context(|| format!("{}:{number}: {remedy}", self.path(FILE).display()))?;
        }
        Ok(withdrawn)
    }

    /// From here on, no step publishes these changesets' data, and a purge is due.
    pub fn record_withdrawal(&self, more: &Withdrawn) -> Result<()> {
        let mut batch = self.batch("withdrawn")?;
        let mut lock = self.merge_lock()?;
        if self.add_withdrawn(&mut batch, more)? {
            lock.apply(Transition::Withdrawn);
            lock.save()?;
        }
        batch.commit()
    }

    /// Adds the record with `more` in it to the batch, and returns whether that is news. Hold the merge lock.
    pub fn add_withdrawn(&self, batch: &mut Batch, more: &Withdrawn) -> Result<bool> {
        let mut all = self.withdrawn()?;
        let is_news = all.add(more);
        if is_news {
            batch.write(self.path(FILE), all.to_text().as_bytes())?;
        }
        Ok(is_news)
    }
}
