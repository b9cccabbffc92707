//! Where a path leads, however it is spelt, and whether or not it exists yet.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::AtPath;

/// As many as the kernel follows.
const MAX_LINKS: u32 = 40;

/// The whole path without links or `..`, so that replacing it replaces what a link points to.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let mut reached = PathBuf::new();
    let mut links_left = MAX_LINKS;
    walk(&mut reached, &std::path::absolute(path).at(path)?, &mut links_left)
        .with_context(|| format!("{}: its links lead in a circle; mend them", path.display()))?;
    Ok(reached)
}

/// `fs::canonicalize` gives up at the first name that is not there.
fn walk(reached: &mut PathBuf, path: &Path, links_left: &mut u32) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = reached.pop(),
            name => reached.push(name),
        }
        if let Ok(target) = fs::read_link(&reached) {
            *links_left = links_left.checked_sub(1)?;
            reached.pop();
            walk(reached, &target, links_left)?;
        }
    }
    Some(())
}

/// Whether two paths lead to one file or folder.
pub fn is_same_file(one: &Path, other: &Path) -> Result<bool> {
    Ok(is_one(&resolve(one)?, &resolve(other)?))
}

/// Whether `inner` is `outer`, or lies anywhere under it.
pub fn lies_in(inner: &Path, outer: &Path) -> Result<bool> {
    let outer = resolve(outer)?;
    Ok(resolve(inner)?.ancestors().any(|above| is_one(above, &outer)))
}

/// A mount or a hard link gives one file two paths.
fn is_one(one: &Path, other: &Path) -> bool {
    let inode = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    one == other || inode(one).is_some_and(|known| Some(known) == inode(other))
}
