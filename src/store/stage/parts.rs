//! The `stage-data` folder: the parts of recent changesets, and their merge stamps.
//!
//! A stamp carries the time of the newest part that went into the merged file, so a part is
//! unmerged exactly when it is newer than the stamp. Staging a part also removes the stamp, which
//! keeps a clock that stands still or steps back from hiding it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use crate::sys::{AtPath, publish};

pub struct Stage(PathBuf);

pub struct Part {
    pub sequence: u64,
    pub path: PathBuf,
    pub modified: SystemTime,
}

impl Stage {
    pub fn new(folder: &Path) -> Stage {
        Stage(folder.to_owned())
    }

    /// A folder for one tool's drafts, outside the bucket.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.0.join("tmp").join(name)
    }

    pub fn onramp_ledger(&self) -> PathBuf {
        self.0.join("onramp-ledger")
    }

    pub fn part_path(&self, changeset: u32, sequence: u64) -> PathBuf {
        self.0.join(format!("split-adiffs/{changeset}/{sequence}.adiff"))
    }

    /// osmx-adiff-builder's name, so that its stamps stay valid. Only the time counts.
    fn stamp_path(&self, changeset: u32) -> PathBuf {
        self.0.join(format!("changesets/{changeset}.adiff.md5"))
    }

    /// Held while merged files are written, and by the scripts while they remove any.
    pub fn lock_merging(&self) -> Result<File> {
        publish::create_folder(&self.0.join("changesets"))?;
        let path = self.0.join("merge.lock");
        let lock = File::options().append(true).create(true).open(&path).at(&path)?;
        lock.lock().at(&path)?;
        Ok(lock)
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

    pub fn stamp(&self, changeset: u32, newest_part: SystemTime) -> Result<()> {
        let path = self.stamp_path(changeset);
        File::create(&path).and_then(|stamp| stamp.set_modified(newest_part)).at(&path)
    }

    pub fn remove_stamp(&self, changeset: u32) -> Result<()> {
        publish::remove(&self.stamp_path(changeset))
    }
}

/// The entries whose name is a number and `suffix`, by number.
fn numbered_entries(folder: &Path, suffix: &str) -> Result<Vec<(u64, fs::DirEntry)>> {
    let mut numbered = Vec::new();
    for entry in if_present(fs::read_dir(folder)).at(folder)?.into_iter().flatten() {
        let entry = entry.at(folder)?;
        let name = entry.file_name();
        let number = name.to_str().and_then(|name| name.strip_suffix(suffix)?.parse().ok());
        numbered.extend(number.map(|number| (number, entry)));
    }
    numbered.sort_unstable_by_key(|(number, _)| *number);
    Ok(numbered)
}

fn if_present<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
