//! Backs up a working folder, restores one, and compacts its database.
//!
//! A backup is itself a working folder, with the database as `db.osmx`. The database is copied
//! first and without stopping the pipeline; a stage that is ahead of its database is sound.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::store::bucket::{Bucket, Series};
use crate::store::osmx::Database;
use crate::store::stage::{Lock, Stage};
use crate::sys::AtPath;
use crate::sys::copy::{Existing, copy_tree};
use crate::sys::log::note;
use crate::sys::publish::{self, Batch};

const MARK: &str = "backup.txt";
const DATABASE: &str = "db.osmx";
/// The operator's own files in a working folder.
const SETTINGS: [&str; 2] = ["config.mk", "mended"];

/// Makes `backup`, or replaces an earlier one in one step.
pub fn save(work: &Path, database: &Path, backup: &Path) -> Result<()> {
    let (stage, bucket) = (Stage::of_work(work)?, Bucket::of_work(work));
    let backup = &publish::resolve(backup)?;
    let is_empty =
        backup.read_dir().map_or(!backup.exists(), |mut entries| entries.next().is_none());
    ensure!(
        is_empty || backup.join(MARK).exists() && *backup != publish::resolve(work)?,
        "{}: exists and is no backup, or is in use; give a new folder",
        backup.display()
    );
    ensure!(
        ![stage.folder(), bucket.folder()]
            .iter()
            .any(|own| publish::resolve(own).is_ok_and(|own| backup.starts_with(own))),
        "{}: lies in a folder that is backed up; give another",
        backup.display()
    );
    let mut batch = Batch::beside(backup)?;
    let draft = batch.draft(backup.to_owned());
    publish::create_folder(&draft)?;
    Database::open(database)?.copy_to(&draft.join(DATABASE))?;

    let locks = lock_all(&stage)?;
    copy_stage(&Stage::of_work(work)?, &Stage::to_restore(&draft))?;
    copy_tree(bucket.folder(), Bucket::of_work(&draft).folder(), Existing::Replace)?;
    drop(locks);
    copy_settings(work, &draft)?;
    fs::write(draft.join(MARK), "An osm-adiff backup, for `make restore`.\n").at(&draft)?;
    batch.commit()?;
    note!("{} is backed up in {}", work.display(), backup.display());
    Ok(())
}

/// Replaces the database and the stage. Published files that are newer than the backup's stay.
pub fn restore(work: &Path, database: &Path, backup: &Path) -> Result<()> {
    ensure!(
        backup.join(MARK).exists() && publish::resolve(backup)? != publish::resolve(work)?,
        "{}: is no backup, or is the working folder; give a folder that `make backup` wrote",
        backup.display()
    );
    let (saved, stage, bucket) =
        (Stage::of_work(backup)?, Stage::to_restore(work), Bucket::of_work(work));
    let _locks = lock_all(&stage)?;
    let database = &publish::resolve(database)?;
    let mut batch = Batch::beside(database)?;
    let draft = batch.draft(database.to_owned());
    fs::copy(backup.join(DATABASE), &draft).at(&backup.join(DATABASE))?;

    let ours = bucket.state(Series::Adiffs).unwrap_or(None).map(|state| state.sequence);
    let is_ahead = ours > saved.position()?.map(|state| state.sequence);
    stage.replace(|| {
        copy_stage(&saved, &stage)?;
        let existing = if is_ahead { Existing::Keep } else { Existing::Replace };
        let mut files = stage.batch("restore")?;
        let copy = files.scratch().join("bucket");
        copy_tree(Bucket::of_work(backup).folder(), &copy, Existing::Replace)?;
        files.add_tree(&copy, bucket.folder(), existing)?;
        copy_settings(backup, work)?;
        files.sync_file_system()?;
        files.commit()?;
        Database::replace(database, batch)
    })?;
    note!("{} is restored from {}", work.display(), backup.display());
    Ok(())
}

/// Rewrites the database without its free pages. A change to it meanwhile is refused, not lost.
pub fn compact(database: &Path) -> Result<()> {
    let database = &publish::resolve(database)?;
    let size = || fs::metadata(database).map(|metadata| metadata.len()).at(database);
    let before = size()?;
    Database::compact(database)?;
    note!("{}: {before} bytes became {}", database.display(), size()?);
    Ok(())
}

fn lock_all(stage: &Stage) -> Result<Vec<File>> {
    [Lock::Run, Lock::Review, Lock::Upload, Lock::Merge]
        .into_iter()
        .map(|lock| stage.lock(lock))
        .collect()
}

fn copy_stage(from: &Stage, to: &Stage) -> Result<()> {
    from.contents()?.iter().try_for_each(|path| {
        copy_tree(path, &to.folder().join(path.file_name().unwrap_or_default()), Existing::Replace)
    })
}

fn copy_settings(from: &Path, to: &Path) -> Result<()> {
    SETTINGS.iter().try_for_each(|name| copy_tree(&from.join(name), &to.join(name), Existing::Keep))
}
