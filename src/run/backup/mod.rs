//! Backs up a working folder, restores one, and compacts its database.
//!
//! A backup is itself a working folder, with the database as `db.osmx`. The database is copied
//! first and without stopping the pipeline; a stage that is ahead of its database is sound.

mod compact;
mod label;
mod remote;
mod restore;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::compact::compact_beside_runs;
use self::label::Label;
use self::remote::RemoteBackup;
pub(super) use self::restore::label_of;
pub use self::restore::restore;
use super::bucket::{Bucket, Place, Rclone};
use super::owner;
use super::settings::{Settings, watches};
use super::stage::{Lock, Mode, Stage};
use crate::base::sys::copy::{Existing, Links, copy_tree};
use crate::base::sys::log::note;
use crate::base::sys::publish::{self, Batch, parent};
use crate::base::sys::{AtPath, place};
use crate::database::osmx::Database;

const DATABASE: &str = "db.osmx";
const CONFIG: &str = "config.mk";
const MENDED: &str = "mended";
/// Copies of the files that settings name, which may lie anywhere.
const FILES: &str = "files";

/// A working folder and its backup.
pub struct Job {
    pub work: PathBuf,
    pub database: PathBuf,
    /// A folder or an rclone remote.
    pub backup: PathBuf,
    /// The file that `AREA` names.
    pub area: Option<PathBuf>,
    /// The file that `WATCHES` names.
    pub watches: Option<PathBuf>,
    /// For rclone, if the backup is on a remote.
    pub rclone_flags: Vec<String>,
}

impl Job {
    pub fn of(settings: &Settings) -> Result<Job> {
        let backup = settings
            .backup
            .as_ref()
            .context("set BACKUP= to the backup's folder or rclone remote")?;
        Ok(Job {
            work: settings.work.clone(),
            database: settings.database.clone(),
            backup: backup.remote.clone().into(),
            area: settings.area.as_ref().and_then(|area| area.file()).cloned(),
            watches: settings.review.watches.clone(),
            rclone_flags: backup.flags.clone(),
        })
    }

    fn rclone(&self) -> Rclone {
        Rclone { remote: self.backup.display().to_string(), flags: self.rclone_flags.clone() }
    }
}

/// An address that begins with no remote that rclone knows is a folder with a colon in its name.
fn place_of(backup: &Rclone) -> Result<Place> {
    let folder = || place::resolve(backup.remote.as_ref()).map(Place::Folder);
    Place::of(backup)?.map_or_else(folder, Ok)
}

/// A backup holds passwords, and all in a bucket is public. And it replaces all that its place holds.
pub(super) fn keep_apart(backup: &Rclone, bucket: &Rclone) -> Result<()> {
    let saved = place_of(backup)?;
    let Some(public) = Place::of(bucket)? else { return Ok(()) };
    ensure!(
        !saved.may_lie_in(&public)?,
        "BACKUP lies inside {}, where its passwords would be public; give another bucket or folder",
        bucket.remote
    );
    ensure!(
        !matches!((&public, &saved), (Place::Folder(_), Place::Folder(_)))
            || !public.may_lie_in(&saved)?,
        "{}: lies inside BACKUP, which the next backup replaces; keep the two apart",
        bucket.remote
    );
    Ok(())
}

/// Makes `backup`, or replaces an earlier one in one step.
pub fn save(job: &Job) -> Result<()> {
    let Job { work, database, backup, .. } = job;
    let stage = Stage::of_work(work)?;
    let rclone = job.rclone();
    stage
        .remotes()?
        .iter()
        .inspect(|used| super::settings::hide_remote(&used.rclone))
        .try_for_each(|used| keep_apart(&rclone, &used.rclone))?;
    ensure!(
        Bucket::beside(&stage).own_folder_around(&place_of(&rclone)?)?.is_none(),
        "{}: lies in a folder that is backed up; give another",
        backup.display()
    );
    if let Some(remote) = RemoteBackup::configured(rclone)? {
        let batch = Batch::beside(&place::resolve(database)?.with_extension("backup"))?;
        let earlier = remote.label()?;
        let label = Label::of(work, database)?;
        check_owner(&stage, &earlier)?;
        remote.put(batch.scratch(), earlier, label, |draft| write(&stage, database, draft, job))?;
        note!("{} is backed up on the remote", work.display());
        return Ok(());
    }
    let backup = &place::resolve(backup)?;
    let is_empty =
        backup.read_dir().map_or(!backup.exists(), |mut entries| entries.next().is_none());
    ensure!(
        is_empty || Label::read(backup)?.is_some() && !place::lies_in(work, backup)?,
        "{}: exists and is no backup, or is in use; give a new folder",
        backup.display()
    );
    check_owner(&stage, &Label::read(backup)?.unwrap_or_default())?;
    let mut batch = Batch::beside(backup)?;
    write(&stage, database, &batch.draft(backup.clone()), job)?;
    batch.commit()?;
    note!("{} is backed up in {}", work.display(), backup.display());
    Ok(())
}

/// A copy of a folder remembers the original's `BACKUP`. Only a folder that was restored from that
/// backup carries it on.
fn check_owner(stage: &Stage, earlier: &Label) -> Result<()> {
    let Some((owner, database)) = earlier.work.as_ref().zip(earlier.database.as_ref()) else {
        return Ok(());
    };
    ensure!(
        !owner::is_another_folder(owner, stage.work())? || stage.is_originals_database(database)?,
        "BACKUP holds the backup of the working folder {}; give this one another, or remove that backup",
        owner.display()
    );
    Ok(())
}

fn write(stage: &Stage, database: &Path, draft: &Path, job: &Job) -> Result<()> {
    let work = stage.work();
    let copy = Stage::unchecked(draft);
    publish::create_folder(draft)?;
    // Every backup has this file. It is empty for a folder that follows another's adiffs.
    match stage.mode()? {
        Mode::Following => fs::write(draft.join(DATABASE), "").at(draft)?,
        Mode::Live | Mode::Backfill => Database::open(database)?.copy_to(&draft.join(DATABASE))?,
    }

    let locks = lock_all(stage)?;
    copy_data(&Stage::of_work(work)?, &copy, Bucket::beside(&copy).folder())?;
    drop(locks);
    for name in [CONFIG, MENDED] {
        copy_tree(&work.join(name), &draft.join(name), Existing::Keep)?;
    }
    let mut label = Label::of(work, database)?;
    for (setting, path) in [("AREA", &job.area), ("WATCHES", &job.watches)] {
        let Some((path, name)) = path
            .as_ref()
            .filter(|path| path.is_file())
            .and_then(|path| Some((path, path.file_name()?)))
        else {
            continue;
        };
        let beside = if setting == "WATCHES" { watches::check(path)? } else { Vec::new() };
        for file in beside.iter().map(PathBuf::as_path).chain([Path::new(name)]) {
            copy_tree(&parent(path).join(file), &draft.join(FILES).join(file), Existing::Keep)?;
        }
        label.files.push((setting.into(), name.into()));
    }
    label.write(draft)
}

fn lock_all(stage: &Stage) -> Result<Vec<File>> {
    let locks = [Lock::Run, Lock::Upload, Lock::Memory, Lock::Merge];
    locks.into_iter().map(|lock| stage.lock(lock)).collect()
}

/// Copies a stage, and its bucket to `bucket`. The two share many files.
fn copy_data(from: &Stage, to: &Stage, bucket: &Path) -> Result<()> {
    let mut links = Links::default();
    for path in from.contents()? {
        let copy = to.folder().join(path.file_name().unwrap_or_default());
        links.copy_tree(&path, &copy, Existing::Keep)?;
    }
    links.copy_tree(Bucket::beside(from).folder(), bucket, Existing::Keep)
}
