//! `tmp/update`: the change files of the round under way, and the adiffs that the scripts make of them.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::{Stage, numbered_entries};
use crate::base::format::id_list::read_ids;
use crate::base::sys::AtPath;

const LIST_ENDING: &str = ".changesets";

impl Stage {
    pub fn round(&self) -> PathBuf {
        self.path("tmp/update")
    }

    /// Lists the changesets of a downloaded file. Give the files in order. After the feed's newest,
    /// the file `announced` says that all lists are whole. Not synced: a round begins with an empty folder.
    pub fn announce(
        &self,
        sequence: u64,
        changesets: &BTreeSet<u32>,
        is_newest: bool,
    ) -> Result<()> {
        let path = self.round().join(format!("{sequence}{LIST_ENDING}"));
        let mark = self.round().join("announced");
        let lines: String = changesets.iter().map(|changeset| format!("{changeset}\n")).collect();
        fs::write(&path, lines).at(&path)?;
        if is_newest { fs::write(&mark, "").at(&mark) } else { Ok(()) }
    }

    /// The changesets to which the round's files after `sequence` add.
    pub fn announced_after(&self, sequence: Option<u64>) -> Result<BTreeSet<u32>> {
        let mut changesets = BTreeSet::new();
        for (file, list) in numbered_entries(&self.round(), LIST_ENDING)? {
            if Some(file) > sequence {
                changesets.extend(read_ids(&list.path())?);
            }
        }
        Ok(changesets)
    }
}
