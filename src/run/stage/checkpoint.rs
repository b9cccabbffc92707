//! A changeset's checkpoint: its first parts, merged, so that a merge need not read them again.
//!
//! It lies among the parts as `.merged-COUNT-CHECKSUM`. The checksum covers the sequence and time of
//! each of those parts, so a checkpoint of other parts is never used. It is not synced: the parts
//! can always stand in for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use flate2::Crc;

use super::{Lock, Part, Stage};
use crate::base::sys::publish::{self, Batch, parent};
use crate::base::sys::{AtPath, if_present};

const PREFIX: &str = ".merged-";

pub struct Checkpoint {
    pub path: PathBuf,
    /// How many of the first parts it stands for.
    pub count: usize,
}

impl Checkpoint {
    pub fn find(parts: &[Part]) -> Result<Option<Checkpoint>> {
        let fits = |stored: &Checkpoint| {
            parts.get(..stored.count).and_then(path_for).as_ref() == Some(&stored.path)
        };
        Ok(stored(parts)?.into_iter().find(fits))
    }

    /// Makes `draft` the checkpoint of all `parts`, unless gc has taken them meanwhile.
    pub fn replace(parts: &[Part], draft: &Path) -> Result<()> {
        let Some(path) = path_for(parts) else { return Ok(()) };
        Checkpoint::remove(parts)?;
        if_present(fs::rename(draft, &path)).at(&path).map(drop)
    }

    pub fn remove(parts: &[Part]) -> Result<()> {
        stored(parts)?.iter().try_for_each(|old| publish::remove(&old.path))
    }
}

impl Stage {
    /// Puts `draft` in the place of a part, unless that has gone or changed meanwhile.
    /// A checkpoint may hold the old one, and so goes.
    pub fn replace_part(
        &self,
        batch: &mut Batch,
        changeset: u32,
        part: &Part,
        draft: PathBuf,
    ) -> Result<()> {
        let _merging = self.lock(Lock::Merge)?;
        let parts = self.parts(changeset)?;
        if parts.contains(part) {
            Checkpoint::remove(&parts)?;
            self.remove_stamps(&[changeset])?;
            batch.add(draft, part.path.clone());
        }
        batch.commit()
    }
}

fn path_for(parts: &[Part]) -> Option<PathBuf> {
    let mut checksum = Crc::new();
    for part in parts {
        checksum.update(&part.sequence.to_le_bytes());
        checksum.update(&part.modified.duration_since(UNIX_EPOCH).ok()?.as_nanos().to_le_bytes());
    }
    let name = format!("{PREFIX}{}-{:08x}", parts.len(), checksum.sum());
    Some(parts.first()?.path.with_file_name(name))
}

fn stored(parts: &[Part]) -> Result<Vec<Checkpoint>> {
    let Some(folder) = parts.first().map(|part| parent(&part.path)) else { return Ok(Vec::new()) };
    let count_in = |name: &str| name.strip_prefix(PREFIX)?.split_once('-')?.0.parse().ok();
    let mut checkpoints = Vec::new();
    for entry in if_present(fs::read_dir(folder)).at(folder)?.into_iter().flatten() {
        let entry = entry.at(folder)?;
        let count = entry.file_name().to_str().and_then(count_in);
        checkpoints.extend(count.map(|count| Checkpoint { path: entry.path(), count }));
    }
    Ok(checkpoints)
}
