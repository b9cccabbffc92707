//! Copies of whole folders.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;

use super::publish::parent;
use super::{AtPath, if_present};

/// What becomes of a file that the destination already has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Keep,
    Replace,
}

/// Copies a file or a folder, if it is there, with its times: make goes by them. Nothing is synced.
pub fn copy_tree(from: &Path, to: &Path, existing: Existing) -> Result<()> {
    for_each_file(from, to, &mut |from, to| {
        if existing == Existing::Keep && to.exists() {
            return Ok(());
        }
        fs::create_dir_all(parent(to)).at(to)?;
        let modified = fs::metadata(from).and_then(|metadata| metadata.modified()).at(from)?;
        fs::copy(from, to).and_then(|_| File::open(to)?.set_modified(modified)).at(to)
    })
}

/// Calls `visit` with each file at or under `from`, and its counterpart under `to`.
pub fn for_each_file(
    from: &Path,
    to: &Path,
    visit: &mut impl FnMut(&Path, &Path) -> Result<()>,
) -> Result<()> {
    match if_present(fs::metadata(from)).at(from)? {
        None => Ok(()),
        Some(metadata) if !metadata.is_dir() => visit(from, to),
        Some(_) => fs::read_dir(from).at(from)?.try_for_each(|entry| {
            let name = entry.at(from)?.file_name();
            for_each_file(&from.join(&name), &to.join(&name), visit)
        }),
    }
}
