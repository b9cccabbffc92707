//! The change files that are staged and not yet in the bucket's index, each with the changesets
//! that it added to. They tell a run what to merge without a scan of the whole stage.

use std::path::PathBuf;

use anyhow::Result;

use super::Stage;
use super::parts::numbered_entries;
use crate::base::format::state::State;
use crate::base::sys::publish::{self, Batch};

pub struct Pending {
    pub sequence: u64,
    /// None if the record is damaged.
    pub state: Option<State>,
    pub changesets: Vec<u32>,
}

impl Stage {
    fn pending_path(&self, sequence: u64) -> PathBuf {
        self.path(&format!("pending/{sequence}"))
    }

    /// Call it once the parts are durable: a changeset that is seen and has no part is left out.
    pub fn record(&self, batch: &mut Batch, state: State, changesets: &[u32]) -> Result<()> {
        let mut seen = self.seen();
        let mut text = state.to_text();
        for &changeset in changesets {
            seen.insert(changeset)?;
            text += &format!("{changeset}\n");
        }
        seen.save(batch)?;
        batch.write(self.pending_path(state.sequence), text.as_bytes())
    }

    /// Oldest first.
    pub fn pending(&self) -> Result<Vec<Pending>> {
        let read = |(sequence, _)| {
            let text = self.text(&format!("pending/{sequence}"))?;
            let changesets = text.lines().filter_map(|line| line.parse().ok()).collect();
            Ok(Pending { sequence, state: State::parse(&text).ok(), changesets })
        };
        numbered_entries(&self.path("pending"), "")?.into_iter().map(read).collect()
    }

    /// Not synced: a record that comes back only gives the same index file again.
    pub fn settle(&self, pending: &Pending) -> Result<()> {
        publish::remove(&self.pending_path(pending.sequence))
    }
}
