//! The one way to publish a file: write a draft, sync it, rename it, sync the folder.
//!
//! A reader sees the old file or the whole new one. Once `commit` returns, the new one also
//! survives a power cut. Drafts live in a locked scratch folder with a fixed name, so the next
//! run removes what a killed one left.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::AtPath;

/// Above this many files, one sync of the file system is cheaper than one for each.
const MAX_SINGLE_SYNCS: usize = 4;

/// Files that are published together, for the price of two syncs.
pub struct Batch {
    scratch: PathBuf,
    lock: File,
    moves: Vec<(PathBuf, PathBuf)>,
}

impl Batch {
    /// Takes over `scratch`, waiting for another process that is using it.
    /// It must be on the file system of the destinations.
    pub fn new(scratch: PathBuf) -> Result<Batch> {
        create_folder(parent(&scratch))?;
        let lock = loop {
            if let Some(lock) = lock_folder(&scratch).at(&scratch)? {
                break lock;
            }
        };
        for entry in fs::read_dir(&scratch).at(&scratch)? {
            remove(&entry.at(&scratch)?.path())?;
        }
        Ok(Batch { scratch, lock, moves: Vec::new() })
    }

    /// A batch whose scratch folder is hidden next to `destination`.
    pub fn beside(destination: &Path) -> Result<Batch> {
        let mut name = std::ffi::OsString::from(".");
        name.push(destination.file_name().unwrap_or_default());
        name.push(".tmp");
        Batch::new(parent(destination).join(name))
    }

    /// A place for drafts and other temporary files. It goes with the batch.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Enrols a finished draft: a file, or a folder of files.
    pub fn add(&mut self, draft: PathBuf, destination: PathBuf) {
        self.moves.push((draft, destination));
    }

    /// Enrols a draft that the caller has yet to write, and returns its path.
    pub fn draft(&mut self, destination: PathBuf) -> PathBuf {
        let draft = self.scratch.join(format!("draft-{}", self.moves.len()));
        self.add(draft.clone(), destination);
        draft
    }

    pub fn write(&mut self, destination: PathBuf, bytes: &[u8]) -> Result<()> {
        let draft = self.draft(destination);
        fs::write(&draft, bytes).at(&draft)
    }

    /// Publishes the drafts in the order in which they were enrolled. The batch can be used again.
    pub fn commit(&mut self) -> Result<()> {
        let moves = std::mem::take(&mut self.moves);
        if moves.len() <= MAX_SINGLE_SYNCS && moves.iter().all(|(draft, _)| draft.is_file()) {
            return moves.iter().try_for_each(|(draft, destination)| {
                sync(draft)?;
                rename(draft, destination)
            });
        }
        self.sync_file_system()?;
        for folder in moves.iter().map(|(_, path)| parent(path)).collect::<BTreeSet<_>>() {
            fs::create_dir_all(folder).at(folder)?;
        }
        for (draft, destination) in &moves {
            replace(draft, destination).at(destination)?;
        }
        self.sync_file_system()
    }

    fn sync_file_system(&self) -> Result<()> {
        rustix::fs::syncfs(&self.lock).map_err(std::io::Error::from).at(&self.scratch)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // If this fails, the next batch here cleans up.
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

/// None if the previous owner removed the folder while we waited.
fn lock_folder(folder: &Path) -> std::io::Result<Option<File>> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let locked = File::open(folder).and_then(|lock| {
        lock.lock()?;
        let same = fs::metadata(folder)?.ino() == lock.metadata()?.ino();
        Ok(same.then_some(lock))
    });
    match locked {
        Err(error) if error.kind() == ErrorKind::NotFound && !folder.is_symlink() => Ok(None),
        other => other,
    }
}

/// A plain rename cannot put a folder over a file or over a folder with content; a swap can.
fn replace(draft: &Path, destination: &Path) -> std::io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    match fs::rename(draft, destination) {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::DirectoryNotEmpty | ErrorKind::IsADirectory | ErrorKind::NotADirectory
            ) =>
        {
            Ok(renameat_with(CWD, draft, CWD, destination, RenameFlags::EXCHANGE)?)
        }
        result => result,
    }
}

/// Publishes one small file.
pub fn write(destination: &Path, bytes: &[u8]) -> Result<()> {
    let mut batch = Batch::beside(destination)?;
    batch.write(destination.to_owned(), bytes)?;
    batch.commit()
}

/// Moves a synced file into place, durably.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    create_folder(parent(to))?;
    replace(from, to).at(to)?;
    sync(parent(to))
}

/// Lets the disk work on a large file while we go on, so that its sync has less to wait for.
pub fn start_writeback(file: &File) {
    const WORTHWHILE_BYTES: u64 = 64 << 10;
    if file.metadata().is_ok_and(|metadata| metadata.len() >= WORTHWHILE_BYTES) {
        // SAFETY: the descriptor is open, and no memory is involved. The sync reports any error.
        unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }
}

pub fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).at(path)
}

/// Makes a folder and its missing parents, durably.
pub fn create_folder(folder: &Path) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    if parent(folder) != folder {
        create_folder(parent(folder))?;
    }
    fs::create_dir_all(folder).at(folder)?;
    sync(parent(folder))
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::IsADirectory => fs::remove_dir_all(path).at(path),
        result => result.at(path),
    }
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
