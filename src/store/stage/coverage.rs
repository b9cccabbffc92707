//! Which changesets the stage can publish whole.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Stage;
use super::id_set::IdSet;
use crate::sys::log::note;
use crate::sys::publish::Batch;

impl Stage {
    /// Every changeset that has had a part here, or an edit that got none.
    pub fn seen(&self) -> IdSet {
        IdSet::new(self.path("changesets-seen"))
    }

    /// Those that had an edit which is not published.
    pub fn left_out(&self) -> IdSet {
        IdSet::new(self.path("changesets-left-out"))
    }

    /// Of the changesets in one change file, those that must get no part, which it records.
    /// Each comes with whether the file is known to lack some of its edits.
    pub fn leave_out(
        &self,
        batch: &mut Batch,
        changesets: impl Iterator<Item = (u32, bool)>,
    ) -> Result<BTreeSet<u32>> {
        let (mut seen, mut refused) = (self.seen(), BTreeSet::new());
        for (changeset, partial) in changesets {
            if (partial || seen.contains(changeset)?) && self.parts(changeset)?.is_empty() {
                seen.insert(changeset)?;
                refused.insert(changeset);
            }
        }
        seen.save(batch)?;
        self.count_left_out(batch, refused.iter().copied())?;
        Ok(refused)
    }

    /// Records changesets with edits that the stage will never get, and drops what it has of them.
    pub fn give_up(&self, changesets: &BTreeSet<u32>) -> Result<()> {
        let (mut staged, mut unmerged) = (Vec::new(), Vec::new());
        for &changeset in changesets {
            let parts = self.parts(changeset)?;
            staged.extend((!parts.is_empty()).then_some(changeset));
            unmerged.extend((!self.is_merged(changeset, &parts)?).then_some(changeset));
        }
        let (mut batch, mut seen) = (self.batch("give-up")?, self.seen());
        for &changeset in changesets {
            seen.insert(changeset)?;
        }
        seen.save(&mut batch)?;
        self.count_left_out(&mut batch, unmerged.into_iter())?;
        batch.commit()?;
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
                     `make backfill` can supply it"
                );
            }
        }
        left_out.save(batch)
    }
}
