//! The remotes that the folder has uploaded to: a withdrawal must reach them, and a copy of the
//! folder must not.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Rclone;
use crate::run::stage::{REMOTES_FILE, Stage};

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsedRemote {
    #[serde(flatten)]
    pub rclone: Rclone,
    /// The working folder that it belongs to. After an upgrade or a restore, this one has yet to
    /// claim it.
    #[serde(default)]
    pub owner: Option<PathBuf>,
    /// The sequence that its state files named when it was claimed.
    #[serde(default)]
    pub found: Option<u64>,
    /// It was claimed for adiffs that no area has clipped.
    #[serde(default)]
    pub is_whole: bool,
    /// The last upload went here.
    #[serde(default)]
    pub is_latest: bool,
    /// Of a folder: the file system on which its files have arrived.
    #[serde(default)]
    pub device: Option<u64>,
}

impl UsedRemote {
    pub fn unclaimed(rclone: Rclone) -> UsedRemote {
        UsedRemote {
            rclone,
            owner: None,
            found: None,
            is_whole: false,
            is_latest: false,
            device: None,
        }
    }

    /// The record after an upload has worked.
    pub fn uploaded(self) -> UsedRemote {
        let is_filled = Rclone::is_local(&self.rclone.remote) && !self.is_empty_folder();
        UsedRemote { device: self.present_device().filter(|_| is_filled), ..self }
    }

    /// Refuses the bare mount point of a folder. What went there would be hidden by the next mount.
    /// A device may get a new number, but then keeps its files.
    pub fn check_mounted(&self) -> Result<()> {
        ensure!(
            self.device.is_none()
                || self.device == self.present_device()
                || !self.is_empty_folder(),
            "{}: has none of the files that were sent, and is on another file system than they; \
             mount it, or to begin afresh there, run once with TAKE_OVER=BUCKET",
            self.rclone.remote
        );
        Ok(())
    }

    fn is_empty_folder(&self) -> bool {
        std::fs::read_dir(&self.rclone.remote).map_or(true, |mut entries| entries.next().is_none())
    }

    /// That of the folder, or of the nearest above it that is there.
    fn present_device(&self) -> Option<u64> {
        let mut folders = Path::new(&self.rclone.remote).ancestors();
        folders.find_map(|folder| folder.metadata().ok()).map(|metadata| metadata.dev())
    }
}

impl Stage {
    pub fn remotes(&self) -> Result<Vec<UsedRemote>> {
        Ok(self.read_json(REMOTES_FILE)?.unwrap_or_default())
    }

    /// The record of the place that `rclone` leads to.
    pub fn remote(&self, rclone: &Rclone) -> Result<Option<UsedRemote>> {
        let all = self.remotes()?;
        Ok(position(&all, rclone)?.map(|index| all[index].clone()))
    }

    /// A withdrawal must not end well on a folder that has lost its files, on any file system.
    pub fn check_has_files(&self, rclone: &Rclone) -> Result<()> {
        ensure!(
            self.remote(rclone)?
                .is_none_or(|used| used.device.is_none() || !used.is_empty_folder()),
            "{}: has none of the files that were sent; mount it or copy them back, or if they are \
             gone for good, run once with TAKE_OVER=BUCKET",
            rclone.remote
        );
        Ok(())
    }

    /// Adds a record, or replaces that of the same place.
    pub fn set_remote(&self, used: &UsedRemote) -> Result<()> {
        self.change_private(REMOTES_FILE, |all: Option<Vec<UsedRemote>>| {
            let mut all = all.unwrap_or_default();
            all.iter_mut().for_each(|other| other.is_latest &= !used.is_latest);
            match position(&all, &used.rclone)? {
                Some(index) => all[index] = used.clone(),
                None => all.push(used.clone()),
            }
            Ok(all)
        })
    }

    /// Adds those of a backup that this folder does not know. It has yet to claim them.
    pub fn adopt_remotes(&self, saved: &Stage) -> Result<()> {
        for used in saved.remotes()? {
            if self.remote(&used.rclone)?.is_none() {
                self.set_remote(&UsedRemote::unclaimed(used.rclone))?;
            }
        }
        Ok(())
    }

    /// Gives `owner` those that have none.
    pub fn claim_other_remotes(&self, owner: &Path) -> Result<()> {
        self.change_private(REMOTES_FILE, |all: Option<Vec<UsedRemote>>| {
            let mut all = all.unwrap_or_default();
            all.iter_mut().for_each(|used| _ = used.owner.get_or_insert(owner.to_owned()));
            Ok(all)
        })
    }

    pub fn remotes_path(&self) -> PathBuf {
        self.path(REMOTES_FILE)
    }
}

/// The same spelling comes first, since that needs no call of rclone.
fn position(all: &[UsedRemote], rclone: &Rclone) -> Result<Option<usize>> {
    if let Some(index) = all.iter().position(|used| used.rclone.remote == rclone.remote) {
        return Ok(Some(index));
    }
    for (index, used) in all.iter().enumerate() {
        if used.rclone.is_same_place(rclone)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
