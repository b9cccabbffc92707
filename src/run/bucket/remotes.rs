//! The remotes that the folder has uploaded to: a withdrawal must reach them, and a copy of the
//! folder must not.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Rclone;
use crate::run::stage::{REMOTES_FILE, Stage};

/// Folders that an upload makes and that nobody prunes, the most telling first.
const LANDMARKS: [&str; 3] = ["changesets", "index", "review"];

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
    /// Of a folder: one of `LANDMARKS` that it had after the last upload.
    #[serde(default)]
    pub landmark: Option<String>,
}

impl UsedRemote {
    pub fn unclaimed(rclone: Rclone) -> UsedRemote {
        UsedRemote {
            rclone,
            owner: None,
            found: None,
            is_whole: false,
            is_latest: false,
            landmark: None,
        }
    }

    /// The record after an upload has worked.
    pub fn uploaded(self) -> UsedRemote {
        let is_there = |name: &&str| {
            Rclone::is_local(&self.rclone.remote)
                && Path::new(&self.rclone.remote).join(name).is_dir()
        };
        UsedRemote { landmark: LANDMARKS.into_iter().find(is_there).map(String::from), ..self }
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

    /// Refuses a folder that has lost its files, as a bare mount point has. What went there would be
    /// hidden by the next mount, and a withdrawal would find nothing to do.
    pub fn check_has_files(&self, rclone: &Rclone) -> Result<()> {
        let Some(landmark) = self.remote(rclone)?.and_then(|used| used.landmark) else {
            return Ok(());
        };
        let path = Path::new(&rclone.remote).join(landmark);
        ensure!(
            !Rclone::is_local(&rclone.remote) || path.is_dir(),
            "{}: is gone, with the files that were sent there; mount it or put it back, or to \
             begin afresh, run once with TAKE_OVER=BUCKET",
            path.display()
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
