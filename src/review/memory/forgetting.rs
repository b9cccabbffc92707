//! Takes a changeset out of the memory, with all that others have concluded from it.

use anyhow::Result;

use super::Memory;
use crate::run::stage::Mode;

impl Memory<'_> {
    pub fn forget(&mut self, changeset: u32, mode: Mode) -> Result<()> {
        let Some(record) = self.record(changeset)? else { return Ok(()) };
        for other in self.set_edits(changeset, &[], &self.no_links(changeset)?, None)? {
            self.weigh(other)?;
        }
        self.drop_sketches(changeset)?;
        if let Some(end) = record.summary.end {
            self.drop_score(changeset, end)?;
        }
        self.drop_row(changeset)?;
        // What was concluded before its edits expired is known only from the records.
        for &other in record.reverts.iter().chain(&record.reverted_by) {
            if let Some(mut linked) = self.record(other)? {
                linked.reverts.retain(|id| *id != changeset);
                linked.deletes.retain(|id| *id != changeset);
                linked.reverted_by.retain(|id| *id != changeset);
                self.set_record(other, &linked)?;
                self.mark_stale(other)?;
            }
        }
        if record.signs.joins_run {
            self.mark_rest_of_run(changeset, &record.summary)?;
        }
        let uid = record.summary.uid.unwrap_or(0);
        // Another's adiffs come in any order, so there a mapper's past is never settled.
        if mode == Mode::Following {
            self.mark_later_ones(uid, changeset)?;
        }
        self.drop_from_mapper(uid, changeset)?;
        self.drop_record(changeset)
    }
}
