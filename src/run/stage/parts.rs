//! The parts of recent changesets, and their merge stamps.
//!
//! A stamp carries the time of the newest part that went into the merged file, so a part is
//! unmerged when it is newer than the stamp. No clock is trusted beyond that: under the merge lock,
//! a new part removes the stamp, and a merge stamps only if the parts are still those that it read.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::{Lock, MergeLock, Stage};
use crate::adiffs::split::part_name;
use crate::base::sys::order::Order;
use crate::base::sys::publish::{self, Batch};
use crate::base::sys::{AtPath, if_present};

const OUTSIDE: &str = "outside\n";

#[derive(PartialEq, Eq)]
pub struct Part {
    pub sequence: u64,
    pub path: PathBuf,
    pub modified: SystemTime,
}

impl Stage {
    pub fn part_path(&self, changeset: u32, sequence: u64) -> PathBuf {
        self.0.join(part_name(changeset, sequence))
    }

    /// osmx-adiff-builder's name, so that its stamps stay valid. Only the time counts.
    fn stamp_path(&self, changeset: u32) -> PathBuf {
        self.0.join(format!("changesets/{changeset}.adiff.md5"))
    }

    pub fn changesets(&self) -> Result<Vec<u32>> {
        let entries = numbered_entries(&self.0.join("split-adiffs"), "")?;
        Ok(entries.into_iter().filter_map(|(id, _)| id.try_into().ok()).collect())
    }

    /// Oldest first. Other files in the folder, such as `metadata.xml`, are no parts.
    pub fn parts(&self, changeset: u32) -> Result<Vec<Part>> {
        let folder = self.0.join(format!("split-adiffs/{changeset}"));
        let mut parts = Vec::new();
        for (sequence, entry) in numbered_entries(&folder, ".adiff")? {
            let path = entry.path();
            let modified =
                if_present(entry.metadata().and_then(|meta| meta.modified())).at(&path)?;
            parts.extend(modified.map(|modified| Part { sequence, path, modified }));
        }
        Ok(parts)
    }

    pub fn is_merged(&self, changeset: u32, parts: &[Part]) -> Result<bool> {
        let path = self.stamp_path(changeset);
        let stamped = if_present(fs::metadata(&path).and_then(|meta| meta.modified())).at(&path)?;
        Ok(parts.iter().all(|part| Some(part.modified) <= stamped))
    }

    /// Needs no sync: a lost stamp only causes another merge. Hold the merge lock.
    pub fn stamp(&self, changeset: u32, parts: &[Part], published: bool) -> Result<()> {
        let Some(newest) = parts.iter().map(|part| part.modified).max() else { return Ok(()) };
        publish::create_folder(&self.path("changesets"))?;
        let path = self.stamp_path(changeset);
        let draft = self.path("changesets/.draft");
        let write = |path: &Path, text: &str| {
            let mut stamp = File::create(path)?;
            stamp.write_all(text.as_bytes()).and_then(|()| stamp.set_modified(newest))
        };
        // Half made, this one would say the opposite.
        if published {
            write(&path, "")
        } else {
            write(&draft, OUTSIDE).and_then(|()| fs::rename(&draft, &path))
        }
        .at(&path)
    }

    /// Whether a merged changeset got no file, since it does not concern the area.
    pub fn is_outside(&self, changeset: u32) -> Result<bool> {
        let path = self.stamp_path(changeset);
        Ok(if_present(fs::read(&path)).at(&path)?.is_some_and(|text| text == OUTSIDE.as_bytes()))
    }

    /// Commits a batch that holds a new part for each of `changesets`.
    pub fn add_parts(&self, _: MergeLock, batch: &mut Batch, changesets: &[u32]) -> Result<()> {
        self.remove_stamps(changesets)?;
        batch.commit()
    }

    /// Drops those of `changesets` that are still `wanted` once nothing can be merged meanwhile.
    /// Each folder goes in one rename, so no kill leaves a changeset with some of its parts.
    pub fn drop_parts(
        &self,
        changesets: &[u32],
        wanted: impl Fn(u32) -> Result<bool>,
    ) -> Result<()> {
        if changesets.is_empty() {
            return Ok(());
        }
        let trash = self.batch("trash")?;
        let _merging = self.lock(Lock::Merge)?;
        let mut dropped = Vec::new();
        for &changeset in changesets {
            dropped.extend(wanted(changeset)?.then_some(changeset));
        }
        self.remove_stamps(&dropped)?;
        let mut any = false;
        for changeset in dropped {
            let folder = self.path(&format!("split-adiffs/{changeset}"));
            any |= if_present(fs::rename(&folder, trash.scratch().join(changeset.to_string())))
                .at(&folder)?
                .is_some();
        }
        if any { publish::sync(&self.path("split-adiffs")) } else { Ok(()) }
    }

    pub(super) fn remove_stamps(&self, changesets: &[u32]) -> Result<()> {
        let mut any = false;
        for &changeset in changesets {
            let path = self.stamp_path(changeset);
            any |= if_present(fs::remove_file(&path)).at(&path)?.is_some();
        }
        if any { publish::sync(&self.path("changesets")) } else { Ok(()) }
    }
}

/// The entries whose name is a number and `suffix`, by number.
pub fn numbered_entries(folder: &Path, suffix: &str) -> Result<Vec<(u64, fs::DirEntry)>> {
    let mut numbered = Vec::new();
    for entry in if_present(fs::read_dir(folder)).at(folder)?.into_iter().flatten() {
        let entry = entry.at(folder)?;
        let name = entry.file_name();
        let number = name.to_str().and_then(|name| name.strip_suffix(suffix)?.parse().ok());
        numbered.extend(number.map(|number| (number, entry)));
    }
    numbered.order_by_key(|(number, _)| *number);
    Ok(numbered)
}
