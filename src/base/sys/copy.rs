//! Copies of whole folders.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{AtPath, if_present};

/// What becomes of a file that the destination already has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Keep,
    Replace,
}

/// The files with several links that a walk has met, by device and inode.
#[derive(Default)]
pub struct Links(HashMap<(u64, u64), PathBuf>);

impl Links {
    /// The `name` under which the file was met before, if it was.
    pub fn earlier(&mut self, file: &Metadata, name: &Path) -> Option<PathBuf> {
        let entry = (file.nlink() > 1).then(|| self.0.entry((file.dev(), file.ino())))?;
        Some(entry.or_insert_with(|| name.to_owned()).clone()).filter(|first| first != name)
    }

    /// As `copy_tree`, and links between the trees that this has copied stay links too.
    pub fn copy_tree(&mut self, from: &Path, to: &Path, existing: Existing) -> Result<()> {
        let Some(metadata) = if_present(fs::metadata(from)).at(from)? else { return Ok(()) };
        if metadata.is_dir() {
            fs::create_dir_all(to).at(to)?;
            return for_each_child(from, to, |from, to| self.copy_tree(from, to, existing));
        }
        if existing == Existing::Keep && to.exists() {
            return Ok(());
        }
        to.parent().map_or(Ok(()), fs::create_dir_all).at(to)?;
        // Not every file system has links.
        if self.earlier(&metadata, to).is_some_and(|first| fs::hard_link(first, to).is_ok()) {
            return Ok(());
        }
        fs::copy(from, to).and_then(|_| File::open(to)?.set_modified(metadata.modified()?)).at(to)
    }
}

/// Copies a file or a folder, if it is there, with its times, since make goes by them, and with
/// its hard links. Nothing is synced.
pub fn copy_tree(from: &Path, to: &Path, existing: Existing) -> Result<()> {
    Links::default().copy_tree(from, to, existing)
}

/// Calls `visit` with each entry of the folder `from`, and its counterpart in `to`.
pub fn for_each_child(
    from: &Path,
    to: &Path,
    mut visit: impl FnMut(&Path, &Path) -> Result<()>,
) -> Result<()> {
    fs::read_dir(from).at(from)?.try_for_each(|entry| {
        let name = entry.at(from)?.file_name();
        visit(&from.join(&name), &to.join(&name))
    })
}
