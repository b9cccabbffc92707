//! The `stage-data` folder: all that is remembered between runs. This module alone knows its
//! layout and its rules.
//!
//! One rule keeps fragments out of the bucket: a changeset that was seen before, and of which the
//! stage holds no part, is left out for good. Every file here is replaced whole, except `clock`.
//!
//! | File | Holds |
//! |---|---|
//! | `version` | The format: 2, 3 or 4. Format 1 has no such file |
//! | `progress` | How far each step has come, as JSON. All that a run may do is decided from it |
//! | `split-adiffs/<changeset>/<sequence>.adiff` | Parts: gzipped, or plain if taken over |
//! | `split-adiffs/<changeset>/.merged-*` | A checkpoint: the first parts, merged. It may be removed |
//! | `split-adiffs/<changeset>/.sealed-*` | The checksum of a part that needs no merging, and is published as it is. It may be removed |
//! | `changesets/<changeset>.adiff.md5` | Stamps. The name is osmx-adiff-builder's; the time is that of the newest merged part. One that says `outside` got no file, since it misses the area |
//! | `pending/<sequence>` | The changesets that a file added to, until they are merged and in the index |
//! | `changesets-seen/`, `changesets-left-out/` | Bitmaps, each for 65,536 ids. A changeset that was seen and has no parts is left out for good |
//! | `changesets-unsure/` | The same, for files that may be only a beginning, and so replace no other |
//! | `clock` | `SEQUENCE TIMESTAMP` for the recent files, by which gc ages parts |
//! | `scanned` | When all changesets were last checked for new parts |
//! | `onramp-ledger` | The last sequence, and the first and last Onramp id that it got |
//! | `zone.geojson` | The area and its margin |
//! | `nearby` | Recent nodes near the zone, in LMDB |
//! | `deletions/` | An empty file for each that has yet to be deleted on the remote. What has yet to be sent is what `bucket-data` holds |
//! | `withdrawn` | The withdrawn changesets, each with the node versions that it wrote |
//! | `hook/<sequence>.adiff` | Links to the adiffs that `HOOK` has yet to get |
//! | `review/memory` | The review's memory, in LMDB |
//! | `review/new`, `taken`, `adiffs` | Merged adiffs that wait for the review, are under it, or are kept for their pages |
//! | `review/mappers/` | Lists of earlier changesets, until the memory has them |
//! | `settings` | The remembered settings, as JSON |
//! | `remotes` | Every remote to which this folder has published, for a withdrawal, and the folder that owns it |
//! | `sent/` | For a day after a change of `BUCKET`: the files that have arrived there, and the deletions. It may be removed |
//! | `original-database` | In a restored folder: the database that it must not use |
//! | `restoring` | There until a restore has finished |
//! | `*.lock`, `tmp/` | Lock files, which must not be removed; unfinished files and downloads |

mod checkpoint;
mod clock;
mod coverage;
pub(crate) mod earlier;
mod id_set;
mod lock;
mod mode;
mod parts;
mod pending;
mod progress;
mod review;
mod round;
mod seal;
mod settings;
mod withdrawn;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

pub use self::checkpoint::Checkpoint;
pub use self::lock::{Lock, MergeLock};
pub use self::mode::Mode;
pub use self::parts::{Part, numbered_entries};
pub use self::pending::Pending;
pub use self::progress::{Comments, Progress, Remote, Transition, Upload};
pub use self::seal::{is_sealed, seal};
pub use self::settings::Remembered;
pub use self::withdrawn::Withdrawn;
use crate::base::format::state::State;
use crate::base::format::zone;
use crate::base::geometry::Zone;
use crate::base::sys::publish::{self, Batch};
use crate::base::sys::{AtPath, if_present, place};

pub(crate) const FORMAT_VERSION: u32 = 4;
pub(crate) const VERSION_FILE: &str = "version";
const PROGRESS_FILE: &str = "progress";
const ORIGINAL_FILE: &str = "original-database";
pub(in crate::run) const REMOTES_FILE: &str = "remotes";
const ZONE_FILE: &str = "zone.geojson";
const SENT_FOLDER: &str = "sent";
/// There while a restore has replaced some files and not yet others.
const RESTORING_FILE: &str = "restoring";

const RESTORE: &str = "run `make restore`, or without a backup begin a new working folder";

pub struct Stage(PathBuf);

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

    /// The stage of `work` in whatever state it is, as for a restore.
    pub fn unchecked(work: &Path) -> Stage {
        Stage(work.join("stage-data"))
    }

    pub(crate) fn version(&self) -> Result<u32> {
        let path = self.path(VERSION_FILE);
        let Some(text) = if_present(fs::read_to_string(&path)).at(&path)? else { return Ok(1) };
        text.trim().parse().ok().with_context(|| {
            format!("{}: {text:.40?} is no format number; {RESTORE}", path.display())
        })
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// The working folder.
    pub fn work(&self) -> &Path {
        publish::parent(&self.0)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// For one tool's drafts, outside the bucket.
    pub fn batch(&self, name: &str) -> Result<Batch> {
        Batch::new(self.path("tmp").join(name))
    }

    /// The folder of all drafts and downloads.
    pub fn tmp(&self) -> PathBuf {
        self.path("tmp")
    }

    /// Removes the drafts that no tool is working on. Hold the run lock.
    pub fn drop_loose_drafts(&self) -> Result<()> {
        let folder = self.tmp();
        for entry in if_present(fs::read_dir(&folder)).at(&folder)?.into_iter().flatten() {
            let path = entry.at(&folder)?.path();
            // A batch keeps its folder locked.
            if let Some(_unused) = fs::File::open(&path).ok().filter(|file| file.try_lock().is_ok())
            {
                publish::remove(&path)?;
            }
        }
        Ok(())
    }

    /// A link to a per-file adiff, for as long as `HOOK` has not had it.
    pub fn hook_path(&self, sequence: u64) -> PathBuf {
        self.path(&format!("hook/{sequence}.adiff"))
    }

    /// Those links, in order. One that is past the position is of a file that was cut short.
    pub fn hooked(&self) -> Result<Vec<(u64, PathBuf)>> {
        let links = numbered_entries(&self.path("hook"), ".adiff")?;
        let staged = self.progress()?.staged_sequence();
        Ok(links
            .into_iter()
            .filter(|link| Some(link.0) <= staged)
            .map(|(sequence, link)| (sequence, link.path()))
            .collect())
    }

    pub fn onramp_ledger_path(&self) -> PathBuf {
        self.path("onramp-ledger")
    }

    /// The last sequence in Onramp's layout, and the first and last id that it got. It may be torn.
    pub fn onramp_ledger(&self) -> Result<Vec<u64>> {
        Ok(self
            .text("onramp-ledger")?
            .split_whitespace()
            .map_while(|word| word.parse().ok())
            .collect())
    }

    pub fn deletions(&self) -> PathBuf {
        self.path("deletions")
    }

    /// For what has gone to a remote that is new.
    pub fn sent(&self) -> PathBuf {
        self.path(SENT_FOLDER)
    }

    /// Whether a run has taken anything here, so that there is a pipeline to disturb.
    pub fn has_begun(&self) -> bool {
        self.is_of_earlier_release()
            || self.progress().is_ok_and(|progress| progress.staged.is_some() || progress.follows)
    }

    pub fn progress(&self) -> Result<Progress> {
        let path = self.path(PROGRESS_FILE);
        let Some(bytes) = if_present(fs::read(&path)).at(&path)? else {
            return self.progress_of_format_2();
        };
        serde_json::from_slice(&bytes)
            .map_err(|error| anyhow!("{}: {error}; {RESTORE}", path.display()))
    }

    pub(crate) fn write_progress(&self, batch: &mut Batch, progress: &Progress) -> Result<()> {
        let text = serde_json::to_string_pretty(progress)? + "\n";
        batch.write(self.path(PROGRESS_FILE), text.as_bytes())
    }

    /// The last change file that the stage has taken, or has passed over for good.
    pub fn position(&self) -> Result<Option<State>> {
        Ok(self.progress()?.staged)
    }

    /// Whether `database` is that of the folder from whose backup this one was restored.
    pub fn is_originals_database(&self, database: &Path) -> Result<bool> {
        let original = self.text(ORIGINAL_FILE)?;
        Ok(!original.is_empty()
            && place::resolve(database).is_ok_and(|path| path == Path::new(&original)))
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

    /// The files and folders that a backup must hold: all but locks, drafts, downloads and what is sent.
    pub fn contents(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in if_present(fs::read_dir(&self.0)).at(&self.0)?.into_iter().flatten() {
            let entry = entry.at(&self.0)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let passing =
                ["tmp", "replication", SENT_FOLDER, RESTORING_FILE].contains(&name.as_str());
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
        let later = self.progress().unwrap_or_default();
        let mut progress = saved.progress()?;
        let mut batch = self.batch("replace")?;
        batch.write(mark.clone(), b"")?;
        batch.then();
        self.add_withdrawn(&mut batch, &saved.withdrawn()?)?;
        let has_withdrawals = !self.withdrawn()?.is_empty() || !saved.withdrawn()?.is_empty();
        progress.apply(Transition::Restored { later, has_withdrawals });
        self.write_progress(&mut batch, &progress)?;
        batch.commit()?;
        let outlasts = |path: &&PathBuf| {
            [PROGRESS_FILE, withdrawn::FILE, REMOTES_FILE, settings::SETTINGS_FILE, "deletions"]
                .iter()
                .any(|name| path.ends_with(name))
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
