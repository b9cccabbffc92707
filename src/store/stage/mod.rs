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
mod review;
mod upgrade;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::checkpoint::Checkpoint;
pub use self::parts::Part;
pub use self::pending::Pending;
pub use self::review::Review;
use crate::format::state::State;
use crate::format::zone;
use crate::geometry::Zone;
use crate::sys::publish::{self, Batch};
use crate::sys::{AtPath, if_present};

const FORMAT_VERSION: u32 = 2;
const VERSION_FILE: &str = "version";
const POSITION_FILE: &str = "position";
const UPLOADED_FILE: &str = "uploaded";
const ZONE_FILE: &str = "zone.geojson";
/// There while a restore has replaced some files and not yet others.
const RESTORING_FILE: &str = "restoring";

pub struct Stage(PathBuf);

/// The kernel's locks, which die with their process.
#[derive(Clone, Copy)]
pub enum Lock {
    /// Held by the scripts for a whole run.
    Run,
    /// Held by `review.sh`.
    Review,
    /// Held by `upload.sh`.
    Upload,
    /// Held briefly, while parts, stamps or merged files come or go.
    Merge,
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

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// For one tool's drafts, outside the bucket.
    pub fn batch(&self, name: &str) -> Result<Batch> {
        Batch::new(self.path("tmp").join(name))
    }

    pub fn onramp_ledger(&self) -> PathBuf {
        self.path("onramp-ledger")
    }

    /// Waits for the lock, which lasts as long as the file stays open.
    pub fn lock(&self, lock: Lock) -> Result<File> {
        publish::create_folder(&self.0)?;
        let path =
            self.path(["run.lock", "review.lock", "upload.lock", "merge.lock"][lock as usize]);
        let file = File::options().append(true).create(true).open(&path).at(&path)?;
        file.lock().at(&path)?;
        Ok(file)
    }

    /// The last change file that the stage has taken, or has passed over for good.
    pub fn position(&self) -> Result<Option<State>> {
        State::read(&self.path(POSITION_FILE))
    }

    pub fn set_position(&self, batch: &mut Batch, state: State) -> Result<()> {
        batch.write(self.path(POSITION_FILE), state.to_text().as_bytes())
    }

    /// Remembers the feed's address for the status. It may hold a password.
    pub fn note_feed(&self, location: &str) -> Result<()> {
        let line = format!("{location}\n");
        if self.text("feed")? == line {
            return Ok(());
        }
        let mut batch = self.batch("feed")?;
        let draft = batch.draft(self.path("feed"));
        let file = File::options().write(true).create_new(true).mode(0o600).open(&draft);
        file.and_then(|mut file| file.write_all(line.as_bytes())).at(&draft)?;
        batch.commit()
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

    /// Whether `bucket-data` is moved on to a remote.
    pub fn uploads(&self) -> bool {
        self.path("upload.lock").exists()
    }

    /// The newest `index/state.txt` that has arrived at the remote.
    pub fn uploaded(&self) -> Result<Option<State>> {
        State::read(&self.path(UPLOADED_FILE))
    }

    pub fn set_uploaded(&self, state: State) -> Result<()> {
        publish::write(&self.path(UPLOADED_FILE), state.to_text().as_bytes())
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

    /// Empties the stage, and calls `fill`. Unless that ends well, the stage stays closed.
    pub fn replace(&self, fill: impl FnOnce() -> Result<()>) -> Result<()> {
        let mark = self.path(RESTORING_FILE);
        publish::write(&mark, b"")?;
        self.contents()?.iter().try_for_each(|path| publish::remove(path))?;
        fill()?;
        publish::remove(&mark)?;
        publish::sync(&self.0)
    }
}
