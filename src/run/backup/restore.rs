//! Brings a backup back, into its own folder or a new one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::label::Label;
use super::remote::RemoteBackup;
use super::{CONFIG, DATABASE, FILES, Job, MENDED, copy_data, lock_all};
use crate::base::sys::AtPath;
use crate::base::sys::copy::{Existing, copy_tree};
use crate::base::sys::log::note;
use crate::base::sys::place::{self, is_same_file};
use crate::base::sys::publish::Batch;
use crate::database::osmx::Database;
use crate::run::bucket::Bucket;
use crate::run::owner;
use crate::run::settings::{ConfigFile, Inherit, remembered};
use crate::run::stage::{Mode, Remembered, Stage};

/// Replaces the database and the stage. Published files that are newer than the backup's stay.
/// What has been withdrawn since is then due to be purged again.
pub fn restore(job: &Job, inherit: Inherit) -> Result<()> {
    let Job { work, database, backup, .. } = job;
    let has_generations = Label::read(backup)?.is_some_and(|label| label.generation.is_some());
    let remote = RemoteBackup::configured(job.rclone())?;
    if let Some(remote) = remote.or(has_generations.then(|| RemoteBackup(job.rclone()))) {
        let batch = Batch::beside(&work.join("download"))?;
        restore_folder(work, database, &remote.get(batch.scratch())?, inherit)?;
    } else {
        restore_folder(work, database, backup, inherit)?;
    }
    note!("{} is restored", work.display());
    Ok(())
}

/// Refuses a folder that `work` cannot be restored from.
pub(in crate::run) fn label_of(backup: &Path, work: &Path) -> Result<Label> {
    let label = Label::read(backup)?.filter(|_| !is_same_file(backup, work).unwrap_or(true));
    label.with_context(|| {
        format!(
            "{}: is no backup, or is the working folder; give a folder that `make backup` wrote",
            backup.display()
        )
    })
}

fn restore_folder(work: &Path, database: &Path, backup: &Path, inherit: Inherit) -> Result<()> {
    let label = label_of(backup, work)?;
    let saved = Stage::of_work(backup)?;
    let stage = Stage::unchecked(work);
    let bucket = Bucket::beside(&stage);
    let mut locks = lock_all(&stage)?;
    let is_elsewhere =
        label.work.as_ref().map_or(Ok(false), |was| is_same_file(was, work).map(|same| !same))?;
    // On another machine the same path is another file, which is not there yet.
    let spared = label.database.as_ref().filter(|was| {
        is_elsewhere && was.exists() && !was.starts_with(place::resolve(work).unwrap_or_default())
    });
    let own = place::resolve(&work.join(DATABASE))?;
    let mut database = place::resolve(database)?;
    if spared == Some(&database) {
        note!(
            "{} belongs to the original, so the database goes to {}",
            database.display(),
            own.display()
        );
        database = own.clone();
    }
    owner::check_database(work, &database)?;
    let mut batch = Batch::beside(&database)?;
    let draft = batch.draft(database.clone());
    fs::copy(backup.join(DATABASE), &draft).at(&backup.join(DATABASE))?;

    let database_elsewhere = (database != own).then_some(&database);

    stage.replace(&saved, || {
        stage.adopt_remotes(&saved)?;
        let own_settings = stage.settings()?.unwrap_or_default();
        let mut files = stage.batch("restore")?;
        let copy = files.scratch().join("bucket");
        copy_data(&saved, &stage, &copy)?;
        let progress = stage.progress()?;
        let is_ahead = progress.bucket_ahead >= progress.staged_sequence();
        let existing = if is_ahead { Existing::Keep } else { Existing::Replace };
        files.add_tree(&copy, bucket.folder(), existing)?;
        stage.set_originals_database(&mut files, spared.map(PathBuf::as_path))?;
        let config = restore_settings(backup, work, &label, database_elsewhere, &mut files)?;
        files.sync_file_system()?;
        files.commit()?;
        // An older stage's settings are read from its memory. All others still refuse this stage.
        locks.truncate(2);
        let saved_settings = saved.settings()?.map_or_else(|| inherit(&stage), Ok)?;
        recall_settings(&stage, saved_settings, own_settings, &label, database_elsewhere)?;
        let has_bucket = config.sets("BUCKET")
            || remembered(&stage, inherit)?.get("BUCKET").is_some_and(|bucket| !bucket.is_empty());
        if has_bucket && (is_elsewhere || label.work.is_none()) {
            note!(
                "warning: the backup has the original's BUCKET; stop the original before the first \
                 run here, unless you give this folder another BUCKET="
            );
        }
        match saved.mode()? {
            Mode::Following => Ok(()),
            Mode::Live | Mode::Backfill => Database::replace(&database, batch),
        }
    })
}

/// Settings that the folder has of its own are kept. Returns those in force.
fn restore_settings(
    backup: &Path,
    work: &Path,
    label: &Label,
    database: Option<&PathBuf>,
    batch: &mut Batch,
) -> Result<ConfigFile> {
    copy_tree(&backup.join(MENDED), &work.join(MENDED), Existing::Keep)?;
    let present = ConfigFile::read(&work.join(CONFIG))?;
    let mut saved = ConfigFile::read(&backup.join(CONFIG))?;
    copy_tree(&backup.join(FILES), work, Existing::Keep)?;
    if !present.is_blank() {
        if present.text() != saved.text() && !saved.is_blank() {
            note!("{} is kept, and differs from the backup's", work.join(CONFIG).display());
        }
        return Ok(present);
    }
    saved.replace("DB", database.map(PathBuf::as_path));
    for (setting, name) in &label.files {
        if saved.sets(setting) {
            saved.replace(setting, Some(&place::resolve(&work.join(name))?));
        }
    }
    if !saved.text().is_empty() {
        let draft = batch.draft(work.join(CONFIG));
        // It may hold passwords, so it keeps its permissions.
        copy_tree(&backup.join(CONFIG), &draft, Existing::Replace)?;
        fs::write(&draft, saved.text()).at(&draft)?;
    }
    Ok(saved)
}

/// The same for the settings that are remembered. `own` are this folder's.
fn recall_settings(
    stage: &Stage,
    saved: Remembered,
    own: Remembered,
    label: &Label,
    database: Option<&PathBuf>,
) -> Result<()> {
    let mut all = saved;
    all.remove("DB");
    for (setting, name) in &label.files {
        all.entry(setting.clone()).and_modify(|path| *path = format!("./{}", name.display()));
    }
    // The database is the backup's, and can serve only its area.
    all.extend(own.into_iter().filter(|(name, _)| !name.starts_with("AREA")));
    if let Some(path) = all.get_mut("DB") {
        *path = database.map(|path| path.display().to_string()).unwrap_or_default();
    }
    stage.change_settings(&all, |stored| stored.clone_from(&all))
}
