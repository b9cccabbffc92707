//! The one way to publish a file: write a draft, sync it, rename it, sync the folder.
//!
//! A reader sees the old file or the whole new one. Once `commit` returns, the new one also
//! survives a power cut. Drafts live in a locked scratch folder with a fixed name, so the next
//! run removes what a killed one left.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::AtPath;
use super::copy::{Existing, for_each_child};

/// Syncs wait for the disk and not for a core, and the file system joins those that overlap.
const SYNCS_IN_FLIGHT: usize = 16;

/// Files that are published together, so that their syncs overlap.
pub struct Batch {
    scratch: PathBuf,
    lock: File,
    /// (draft, destination)
    moves: Vec<(PathBuf, PathBuf)>,
    /// How many of the drafts are synced.
    synced: usize,
    /// Where in `moves` each step ends.
    step_ends: Vec<usize>,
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
        Ok(Batch { scratch, lock, moves: Vec::new(), synced: 0, step_ends: Vec::new() })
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

    /// The same for a draft that is synced already.
    pub fn add_synced(&mut self, draft: PathBuf, destination: PathBuf) -> Result<()> {
        self.sync_drafts()?;
        self.add(draft, destination);
        self.synced += 1;
        Ok(())
    }

    /// Enrols a file that only its owner can read. Root gives it to the owner of its folder, who
    /// would else be shut out by one command under sudo.
    pub fn write_private(&mut self, destination: PathBuf, bytes: &[u8]) -> Result<()> {
        let owner = parent(&destination).metadata().ok().map(|folder| folder.uid());
        let draft = self.draft(destination);
        let file = File::options().write(true).create_new(true).mode(0o600).open(&draft);
        let mut file = file.at(&draft)?;
        let _ = std::os::unix::fs::fchown(&file, owner, None);
        file.write_all(bytes).at(&draft)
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

    /// Enrols each file under the folder `drafts` for the same place under `destination`.
    pub fn add_tree(
        &mut self,
        drafts: &Path,
        destination: &Path,
        existing: Existing,
    ) -> Result<()> {
        if drafts.is_dir() {
            create_folder(destination)?;
            return for_each_child(drafts, destination, |from, to| {
                self.add_tree(from, to, existing)
            });
        }
        if drafts.exists() && (existing == Existing::Replace || !destination.exists()) {
            self.add(drafts.to_owned(), destination.to_owned());
        }
        Ok(())
    }

    /// What is enrolled from here on appears only once all before it would survive a power cut.
    pub fn then(&mut self) {
        self.step_ends.push(self.moves.len());
    }

    /// Takes back the drafts whose destination `keep` refuses. For a batch of one step.
    pub fn retain(&mut self, mut keep: impl FnMut(&Path) -> bool) {
        let all_synced = self.synced == self.moves.len();
        self.moves.retain(|(_, destination)| keep(destination));
        self.synced = if all_synced { self.moves.len() } else { 0 };
    }

    /// Does the slow half of `commit` ahead of it, such as before a lock is taken.
    pub fn sync_drafts(&mut self) -> Result<()> {
        let drafts: Vec<&Path> =
            self.moves[self.synced..].iter().map(|(draft, _)| &**draft).collect();
        if drafts.iter().all(|draft| draft.is_file()) {
            sync_all(&drafts)?;
        } else {
            self.sync_file_system()?;
        }
        self.synced = self.moves.len();
        Ok(())
    }

    /// The same in one call, for the many files of a bulk job.
    pub fn sync_in_bulk(&mut self) -> Result<()> {
        self.synced = self.moves.len();
        self.sync_file_system()
    }

    /// Publishes the drafts in the order in which they were enrolled. The batch can be used again.
    pub fn commit(&mut self) -> Result<()> {
        self.sync_drafts()?;
        self.then();
        let moves = std::mem::take(&mut self.moves);
        let mut start = 0;
        self.synced = 0;
        for end in std::mem::take(&mut self.step_ends) {
            let mut folders = BTreeSet::new();
            for (draft, destination) in &moves[start..end] {
                let folder = parent(destination);
                if folders.insert(folder) && !folder.is_dir() {
                    let missing = folder.ancestors().take_while(|above| !above.is_dir());
                    folders.extend(missing.map(parent));
                    fs::create_dir_all(folder).at(folder)?;
                }
                replace(draft, destination).at(destination)?;
            }
            sync_all(&Vec::from_iter(folders))?;
            start = end;
        }
        Ok(())
    }

    /// For the many files of a bulk job. It also waits for every other writer on the file system,
    /// which the live pipeline must not.
    pub fn sync_file_system(&self) -> Result<()> {
        rustix::fs::syncfs(&self.lock).map_err(std::io::Error::from).at(&self.scratch)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // If this fails, the next batch here cleans up.
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

fn sync_all(paths: &[&Path]) -> Result<()> {
    let sync_each = |paths: &[&Path]| paths.iter().try_for_each(|path| sync(path));
    let mut shares = paths.chunks(paths.len().div_ceil(SYNCS_IN_FLIGHT).max(1));
    std::thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let helpers: Vec<_> = shares.map(|share| scope.spawn(move || sync_each(share))).collect();
        sync_each(own)?;
        helpers
            .into_iter()
            .try_for_each(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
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
#[cfg(feature = "postgres")]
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
