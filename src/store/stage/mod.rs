//! The `stage-data` folder: all that is remembered between runs. This module alone knows its
//! layout and its rules; `docs/database.md` describes the files.
//!
//! One rule keeps fragments out of the bucket: a changeset that was seen before, and of which the
//! stage holds no part, is left out for good. Every file here is replaced whole, except `clock`.

mod checkpoint;
mod clock;
mod coverage;
mod id_set;
mod parts;
mod pending;
mod progress;
mod review;
mod seal;
mod upgrade;
mod withdrawn;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

pub use self::checkpoint::Checkpoint;
pub use self::parts::Part;
pub use self::pending::Pending;
pub use self::progress::{Comments, Progress, Remote, Upload};
pub use self::seal::{is_sealed, seal};
pub use self::withdrawn::Withdrawals;
use crate::format::state::State;
use crate::format::zone;
use crate::geometry::Zone;
use crate::sys::publish::{self, Batch};
use crate::sys::{AtPath, if_present};

const FORMAT_VERSION: u32 = 3;
const VERSION_FILE: &str = "version";
const PROGRESS_FILE: &str = "progress";
const ORIGINAL_FILE: &str = "original-database";
const ZONE_FILE: &str = "zone.geojson";
/// There while a restore has replaced some files and not yet others.
const RESTORING_FILE: &str = "restoring";

pub struct Stage(PathBuf);

/// The kernel's locks, which die with their process.
#[derive(Clone, Copy)]
pub enum Lock {
    /// MergeLock by the scripts for a whole run.
    Run,
    /// MergeLock by `review.sh`.
    Review,
    /// MergeLock by a tool that has the review's memory open.
    Memory,
    /// MergeLock while the changeset feed is read.
    Comments,
    /// MergeLock while the remote is changed.
    Upload,
    /// MergeLock briefly, while parts, stamps, published files or the progress change.
    Merge,
}

/// The merge lock, and the progress as it was when the lock was taken. A process that holds it
/// must not ask for it again.
pub struct MergeLock<'a> {
    stage: &'a Stage,
    pub progress: Progress,
    stored: Progress,
    _lock: File,
}

impl MergeLock<'_> {
    /// Commits the batch, and after it the progress, if that has changed.
    pub fn commit(&mut self, batch: &mut Batch) -> Result<()> {
        if self.progress != self.stored {
            batch.then();
            self.stage.write_progress(batch, &self.progress)?;
        }
        batch.commit()?;
        self.stored = self.progress.clone();
        Ok(())
    }

    /// Records the progress alone.
    pub fn save(&mut self) -> Result<()> {
        if self.progress == self.stored {
            Ok(())
        } else {
            self.commit(&mut self.stage.batch("progress")?)
        }
    }
}

impl Stage {
    /// The stage of the working folder `work`.
    pub fn of_work(work: &Path) -> Result<Stage> {
        Stage::open(&work.join("stage-data"))
    }

    /// The folder need not exist yet.
    pub fn open(folder: &Path) -> Result<Stage> {
        let stage = Stage(folder.to_owned());
        ensure!(
            !stage.path(RESTORING_FILE).exists(),
            "{}: a restore has not finished; run `make restore` again",
            folder.display()
        );
        let version = stage.version()?;
        ensure!(
            version <= FORMAT_VERSION,
            "{}: has format {version}, and this release knows {FORMAT_VERSION}; install a newer osm-adiff",
            folder.display()
        );
        Ok(stage)
    }

    /// The stage of `work` as the target of a restore, in whatever state it is.
    pub fn to_restore(work: &Path) -> Stage {
        Stage(work.join("stage-data"))
    }

    fn version(&self) -> Result<u32> {
        let path = self.path(VERSION_FILE);
        let Some(text) = if_present(fs::read_to_string(&path)).at(&path)? else { return Ok(1) };
        text.trim().parse().ok().with_context(|| {
            format!("{}: {text:.40?} is no format number; run `make restore`", path.display())
        })
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// The working folder.
    pub fn work(&self) -> &Path {
        publish::parent(&self.0)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// For one tool's drafts, outside the bucket.
    pub fn batch(&self, name: &str) -> Result<Batch> {
        Batch::new(self.path("tmp").join(name))
    }

    /// Removes the files that scripts have left in `tmp`. Hold the run lock. The folder `update`
    /// stays, since it may be the caller's TMPDIR.
    pub fn drop_loose_drafts(&self) -> Result<()> {
        for folder in [self.path("tmp"), self.path("tmp/update")] {
            let entries =
                if_present(fs::read_dir(&folder)).at(&folder)?.into_iter().flatten().flatten();
            let mut files = entries.map(|entry| entry.path()).filter(|path| path.is_file());
            files.try_for_each(|path| publish::remove(&path))?;
        }
        Ok(())
    }

    pub fn onramp_ledger(&self) -> PathBuf {
        self.path("onramp-ledger")
    }

    pub fn deletions(&self) -> PathBuf {
        self.path("deletions")
    }

    /// Waits for the lock, which lasts as long as the file stays open.
    pub fn lock(&self, lock: Lock) -> Result<File> {
        let (file, path) = self.lock_file(lock)?;
        file.lock().at(&path)?;
        Ok(file)
    }

    /// None if another process keeps the lock for longer than `patience`.
    pub fn try_lock(&self, lock: Lock, patience: Duration) -> Result<Option<File>> {
        let ((file, path), start) = (self.lock_file(lock)?, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(file)),
                Err(fs::TryLockError::Error(error)) => return Err(error).at(&path),
                Err(_) if start.elapsed() >= patience => return Ok(None),
                Err(_) => std::thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    fn lock_file(&self, lock: Lock) -> Result<(File, PathBuf)> {
        publish::create_folder(&self.0)?;
        let path = self.path(
            [
                "run.lock",
                "review.lock",
                "memory.lock",
                "comments.lock",
                "upload.lock",
                "merge.lock",
            ][lock as usize],
        );
        Ok((File::options().append(true).create(true).open(&path).at(&path)?, path))
    }

    pub fn merge_lock(&self) -> Result<MergeLock<'_>> {
        let (lock, progress) = (self.lock(Lock::Merge)?, self.progress()?);
        Ok(MergeLock { stage: self, stored: progress.clone(), progress, _lock: lock })
    }

    /// Commits a batch that publishes something, together with its effect on the progress.
    pub fn commit(&self, batch: &mut Batch, change: impl FnOnce(&mut Progress)) -> Result<()> {
        batch.sync_drafts()?;
        let mut lock = self.merge_lock()?;
        change(&mut lock.progress);
        lock.commit(batch)
    }

    pub fn update(&self, change: impl FnOnce(&mut Progress)) -> Result<()> {
        let mut lock = self.merge_lock()?;
        change(&mut lock.progress);
        lock.save()
    }

    pub fn progress(&self) -> Result<Progress> {
        let path = self.path(PROGRESS_FILE);
        let Some(bytes) = if_present(fs::read(&path)).at(&path)? else {
            return self.progress_of_format_2();
        };
        serde_json::from_slice(&bytes)
            .map_err(|error| anyhow!("{}: {error}; run `make restore`", path.display()))
    }

    fn write_progress(&self, batch: &mut Batch, progress: &Progress) -> Result<()> {
        let text = serde_json::to_string_pretty(progress)? + "\n";
        batch.write(self.path(PROGRESS_FILE), text.as_bytes())
    }

    /// The last change file that the stage has taken, or has passed over for good.
    pub fn position(&self) -> Result<Option<State>> {
        Ok(self.progress()?.staged)
    }

    /// The feed of the last run that could use it.
    pub fn feed(&self) -> Result<Option<String>> {
        Ok(self.text("feed")?.lines().next().map(String::from))
    }

    pub fn note_feed(&self, location: &str) -> Result<()> {
        if self.feed()?.as_deref() == Some(location) {
            return Ok(());
        }
        publish::write(&self.path("feed"), format!("{location}\n").as_bytes())
    }

    /// Whether `database` is that of the folder from whose backup this one was restored.
    pub fn is_originals_database(&self, database: &Path) -> Result<bool> {
        let original = self.text(ORIGINAL_FILE)?;
        Ok(!original.is_empty()
            && publish::resolve(database).is_ok_and(|path| path == Path::new(&original)))
    }

    pub fn set_originals_database(&self, batch: &mut Batch, database: Option<&Path>) -> Result<()> {
        let bytes = database.map(|path| path.as_os_str().as_encoded_bytes());
        bytes.map_or(Ok(()), |bytes| batch.write(self.path(ORIGINAL_FILE), bytes))
    }

    pub fn zone_path(&self) -> PathBuf {
        self.path(ZONE_FILE)
    }

    /// The zone to which change files are trimmed, as `format::zone` writes it.
    pub fn zone_text(&self) -> Result<Option<String>> {
        Ok(Some(self.text(ZONE_FILE)?).filter(|text| !text.is_empty()))
    }

    pub fn zone(&self) -> Result<Option<Zone>> {
        let zone = self.zone_text()?.map(|text| zone::parse(&text)).transpose();
        zone.with_context(|| self.path(ZONE_FILE).display().to_string())
    }

    pub fn set_zone_text(&self, text: &str) -> Result<()> {
        publish::write(&self.path(ZONE_FILE), text.as_bytes())
    }

    /// The files and folders that a backup must hold: all but locks, drafts and downloads.
    pub fn contents(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in if_present(fs::read_dir(&self.0)).at(&self.0)?.into_iter().flatten() {
            let entry = entry.at(&self.0)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let passing = ["tmp", "replication", RESTORING_FILE].contains(&name.as_str());
            if !passing && !name.ends_with(".lock") && !name.starts_with('.') {
                paths.push(entry.path());
            }
        }
        Ok(paths)
    }

    /// Empties the stage, and calls `fill`, which copies `saved` here. Unless that ends well, the
    /// stage stays closed. What this folder has published, deleted and withdrawn since stays known.
    pub fn replace(&self, saved: &Stage, fill: impl FnOnce() -> Result<()>) -> Result<()> {
        let mark = self.path(RESTORING_FILE);
        let (later, mut progress) = (self.progress().unwrap_or_default(), saved.progress()?);
        let reach = later.staged_sequence().max(later.bucket_ahead);
        progress.bucket_ahead = progress.bucket_ahead.max(reach);
        progress.remote_ahead = progress.remote_ahead.max(later.remote_ahead).max(later.sent);
        (progress.restored, progress.uploads) = (true, progress.uploads || later.uploads);
        progress.comments = Comments::Behind;
        let mut batch = self.batch("replace")?;
        batch.write(mark.clone(), b"")?;
        batch.then();
        self.add_withdrawals(&mut batch, &saved.withdrawals()?)?;
        progress.purge_due = !self.withdrawals()?.is_empty() || !saved.withdrawals()?.is_empty();
        self.write_progress(&mut batch, &progress)?;
        batch.commit()?;
        let outlasts = |path: &&PathBuf| {
            [PROGRESS_FILE, withdrawn::FILE, "deletions"].iter().any(|name| path.ends_with(name))
        };
        let contents = self.contents()?;
        contents
            .iter()
            .filter(|path| !outlasts(path))
            .try_for_each(|path| publish::remove(path))?;
        fill()?;
        publish::remove(&mark)?;
        publish::sync(&self.0)
    }
}
