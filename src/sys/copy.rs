//! Copies of whole folders.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;

use super::{AtPath, if_present};

/// What becomes of a file that the destination already has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Keep,
    Replace,
}

/// Copies a file or a folder, if it is there, with its times: make goes by them. Nothing is synced.
pub fn copy_tree(from: &Path, to: &Path, existing: Existing) -> Result<()> {
    let Some(metadata) = if_present(fs::metadata(from)).at(from)? else { return Ok(()) };
    if metadata.is_dir() {
        fs::create_dir_all(to).at(to)?;
        return for_each_child(from, to, |from, to| copy_tree(from, to, existing));
    }
    if existing == Existing::Keep && to.exists() {
        return Ok(());
    }
    to.parent().map_or(Ok(()), fs::create_dir_all).at(to)?;
    fs::copy(from, to).and_then(|_| File::open(to)?.set_modified(metadata.modified()?)).at(to)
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
