//! Mends the pages of release 0.3.0, whose links to osm-revert name no changeset, and whose
//! mappers' pages undo only some of their changesets.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::Site;
use super::undo::OSM_REVERT;
use crate::review::memory::list::List;
use crate::review::memory::{Expiry, Memory};
use crate::run::bucket::Entry;

impl Site<'_> {
    /// A page is written again while its adiff is kept. An older one is mended in place, or by
    /// `page.js` if it has gone to a remote.
    pub(super) fn mend_undo_links(&mut self, memory: &mut Memory) -> Result<()> {
        if memory.state()?.has_undo_links {
            return Ok(());
        }
        let kept = BTreeSet::from_iter(memory.unexpired(Expiry::Edits)?);
        for changeset in memory.changesets_with_rows()? {
            let entry = Entry::Page(changeset);
            if kept.contains(&changeset) {
                memory.mark_stale(changeset)?;
            } else if let Ok(page) = fs::read_to_string(self.bucket.path(&entry)) {
                let links = ["", &changeset.to_string()].map(|id| format!("\"{OSM_REVERT}{id}\""));
                self.write(entry, &page.replace(&links[0], &links[1]))?;
            }
        }
        memory.mark_lists_stale(List::is_mappers)?;
        self.publish()?;
        memory.update_state(|state| (state.has_undo_links, state.shown) = (true, None))
    }
}
