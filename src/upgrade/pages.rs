//! Mends the pages of release 0.3.0, whose links to osm-revert name no changeset, and whose
//! mappers' pages undo only some of their changesets.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use crate::review::memory::list::List;
use crate::review::memory::{Expiry, Memory};
use crate::review::site::undo::OSM_REVERT;
use crate::run::bucket::{Bucket, Entry};
use crate::run::stage::Stage;

/// A page is written again while its adiff is kept. An older one is mended in place, or by
/// `page.js` if it has gone to a remote.
pub(crate) fn mend_undo_links(stage: &Stage, memory: &mut Memory) -> Result<()> {
    if memory.state()?.has_undo_links {
        return Ok(());
    }
    let mut batch = stage.batch("upgrade-pages")?;
    let kept = BTreeSet::from_iter(memory.unexpired(Expiry::Edits)?);
    for changeset in memory.changesets_with_rows()? {
        let path = Bucket::beside(stage).path(&Entry::Page(changeset));
        if kept.contains(&changeset) {
            memory.mark_stale(changeset)?;
        } else if let Ok(page) = fs::read_to_string(&path) {
            let mended = format!("\"{OSM_REVERT}{changeset}\"");
            batch.write(path, page.replace(&format!("\"{OSM_REVERT}\""), &mended).as_bytes())?;
        }
    }
    memory.mark_lists_stale(List::is_mappers)?;
    stage.commit(&mut batch, None)?;
    memory.update_state(|state| {
        state.has_undo_links = true;
        state.shown = None;
    })
}
