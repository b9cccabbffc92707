//! Which changesets the stage can publish whole.

use std::collections::BTreeSet;

use anyhow::Result;

use super::id_set::IdSet;
use super::{MergeLock, Stage};
use crate::base::format::adiff::Partial;
use crate::base::sys::log::note;
use crate::base::sys::publish::Batch;

impl Stage {
    /// Every changeset that has had a part here, or an edit that got none.
    pub fn seen(&self) -> IdSet {
        IdSet::new(self.path("changesets-seen"))
    }

    /// Those that had an edit which is not published.
    pub fn left_out(&self) -> IdSet {
        IdSet::new(self.path("changesets-left-out"))
    }

    /// Those whose published file may be only their beginning, and so must replace no other.
    pub fn unsure(&self) -> IdSet {
        IdSet::new(self.path("changesets-unsure"))
    }

    pub fn mark_unsure(
        &self,
        _: &MergeLock,
        changesets: impl Iterator<Item = u32>,
        is_unsure: bool,
    ) -> Result<()> {
        let mut marks = self.unsure();
        let mut changed = false;
        for changeset in changesets {
            changed |= marks.set(changeset, is_unsure)?;
        }
        if !changed {
            return Ok(());
        }
        let mut batch = self.batch("unsure")?;
        marks.save(&mut batch)?;
        batch.commit()
    }

    /// Of the changesets in one change file, those that must get no part, which it records.
    /// That holds only until parts are dropped, so the others are added under the returned lock.
    pub fn leave_out(
        &self,
        batch: &mut Batch,
        changesets: impl Iterator<Item = u32>,
        partials: &[Partial],
    ) -> Result<(BTreeSet<u32>, MergeLock<'_>)> {
        let late = partials.iter().filter(|partial| partial.late).map(|partial| partial.changeset);
        let late = BTreeSet::from_iter(late);
        self.give_up(&late, &late)?;
        let lock = self.merge_lock()?;
        let mut seen = self.seen();
        let mut refused = BTreeSet::new();
        for partial in partials {
            if self.parts(partial.changeset)?.is_empty() {
                seen.insert(partial.changeset)?;
                refused.insert(partial.changeset);
            }
        }
        for changeset in changesets {
            if seen.contains(changeset)? && self.parts(changeset)?.is_empty() {
                refused.insert(changeset);
            }
        }
        seen.save(batch)?;
        self.count_left_out(batch, refused.iter().copied())?;
        Ok((refused, lock))
    }

    /// Records changesets that may have edits which the stage will never get, and drops what it has
    /// of them. Those that are `lacking` surely have; the others are counted if a part comes.
    pub fn give_up(&self, changesets: &BTreeSet<u32>, lacking: &BTreeSet<u32>) -> Result<()> {
        if changesets.is_empty() {
            return Ok(());
        }
        let mut batch = self.batch("give-up")?;
        let mut seen = self.seen();
        let mut staged = Vec::new();
        let mut left_out = Vec::new();
        for &changeset in changesets {
            let parts = self.parts(changeset)?;
            seen.insert(changeset)?;
            staged.extend((!parts.is_empty()).then_some(changeset));
            if lacking.contains(&changeset) || !self.is_merged(changeset, &parts)? {
                left_out.push(changeset);
            }
        }
        seen.save(&mut batch)?;
        self.count_left_out(&mut batch, left_out.into_iter())?;
        batch.commit()?;
        self.mark_unsure(&self.merge_lock()?, staged.iter().copied(), true)?;
        self.drop_parts(&staged, |_| Ok(true))
    }

    pub fn count_left_out(
        &self,
        batch: &mut Batch,
        changesets: impl Iterator<Item = u32>,
    ) -> Result<()> {
        let mut left_out = self.left_out();
        for changeset in changesets {
            if left_out.insert(changeset)? {
                note!(
                    "changeset {changeset} is left out, since some of its edits are not staged; \
                     `make backfill` can supply it, from a history that ends a day after it or later"
                );
            }
        }
        left_out.save(batch)
    }
}
