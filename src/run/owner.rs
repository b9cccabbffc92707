//! A database and a remote each belong to one working folder.
//!
//! A folder is known by its path. One that finds another's path in a record is a copy if that
//! folder is still there, and has moved if not. Folders on other machines cannot be seen, so a
//! remote's state files tell of them.
//!
//! | A folder that | Is |
//! |---|---|
//! | Is a copy | Refused the original's `DB` and `BUCKET` while the original is there |
//! | Was moved or restored | Their owner. If the original has moved too, the first to run is |
//! | Has clipped adiffs | Refused a remote that has another's. At first it must list the remote's top to know that |
//! | Has whole adiffs | Refused a remote to which another has published within the last hour. After that, one without a remote carries on for a folder that was lost |
//! | Only backfills whole adiffs, without `REVIEW` | Allowed beside the owner |
//!
//! A take-over can tell only an original that this folder is a copy of. With write-only credentials, a
//! copy on another machine passes for a folder that has moved.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::backfill;
use super::bucket::{Failure, Rclone, Survey, UsedRemote};
use super::settings::Settings;
use super::stage::{Mode, Stage};
use crate::base::model::Time;
use crate::base::sys::log::note;
use crate::base::sys::place;
use crate::database::osmx::Database;

/// A folder whose newest file on a remote is older than this has stopped.
const AT_WORK_SECONDS: i64 = 3600;

const BOTH: &str = "TAKE_OVER=DB,BUCKET takes both its database and its remote";

/// Whether `owner` is a working folder other than `work`. One that cannot be looked into counts.
pub(super) fn is_another_folder(owner: &Path, work: &Path) -> Result<bool> {
    let is_there = Stage::unchecked(owner).folder().try_exists().unwrap_or(true);
    Ok(is_there && !place::is_same_file(owner, work)?)
}

/// Refuses a database that is another folder's.
pub(super) fn check_database(work: &Path, database: &Path) -> Result<()> {
    let Some(owner) = Database::owner(database)? else { return Ok(()) };
    ensure!(
        !is_another_folder(&owner, work)?,
        "{}: belongs to the working folder {}; give this one a database of its own with DB= and \
         BASE=, or take that one away with TAKE_OVER=DB ({BOTH})",
        database.display(),
        owner.display()
    );
    Ok(())
}

pub(super) fn claim_database(work: &Path, database: &Path) -> Result<()> {
    match Database::owner(database)? {
        Some(owner) if place::is_same_file(&owner, work)? => Ok(()),
        Some(owner) if is_another_folder(&owner, work)? => {
            note!("{} is taken away from {}", database.display(), owner.display());
            Database::set_owner(database, work)
        }
        _ => Database::set_owner(database, work),
    }
}

/// The other folder that a remote in this one's record belongs to.
pub(crate) fn other_owner(stage: &Stage, used: &UsedRemote) -> Result<Option<PathBuf>> {
    let Some(owner) = &used.owner else { return Ok(None) };
    if !is_another_folder(owner, stage.work())? {
        return Ok(None);
    }
    // The folder at that path may be a new one, or may have handed the remote on.
    let uses_it = Stage::unchecked(owner).remote(&used.rclone).map_or(true, |theirs| {
        let is_ours = |named: PathBuf| place::is_same_file(&named, stage.work()).unwrap_or(false);
        theirs.is_some_and(|theirs| !theirs.owner.is_some_and(is_ours))
    });
    Ok(uses_it.then(|| owner.clone()))
}

/// Refuses a remote that this folder knows only as a copy of its owner. Returns whether the folder
/// has claimed it for adiffs like its own. The remote is not asked, so this holds with any credentials.
pub(crate) fn check_record(settings: &Settings, rclone: &Rclone) -> Result<bool> {
    if settings.take_over.bucket {
        return Ok(false);
    }
    let stage = settings.stage()?;
    let used = stage.remote(rclone)?;
    // Without a record of its own, it may be any other under a new name.
    let suspects = match &used {
        Some(used) => vec![used.clone()],
        None => stage.remotes()?,
    };
    for known in suspects {
        let Some(owner) = other_owner(&stage, &known)? else { continue };
        ensure!(
            !known.rclone.may_be_same_place(rclone)?,
            "{}: belongs to the working folder {}; give this one another BUCKET or none, or take \
             that one away with TAKE_OVER=BUCKET ({BOTH})",
            rclone.remote,
            owner.display()
        );
    }
    let owner = used.filter(|used| suits(used, settings)).and_then(|used| used.owner);
    owner.map_or(Ok(false), |owner| place::is_same_file(&owner, stage.work()))
}

/// A claim for whole adiffs gives no right to clip them.
fn suits(used: &UsedRemote, settings: &Settings) -> bool {
    !used.is_whole || !is_clipped(settings)
}

/// Refuses a remote that another folder publishes to, and else returns its record as this folder's.
pub(super) fn check_remote(settings: &Settings, survey: &Survey) -> Result<UsedRemote> {
    let stage = settings.stage()?;
    let rclone = survey.rclone;
    let is_claimed = check_record(settings, rclone)?;
    let used = stage.remote(rclone)?;
    let progress = stage.progress()?;
    let theirs = survey.sequence.unwrap_or(None);
    let is_inherited = match &used {
        Some(used) => used.owner.is_none(),
        None => is_unrecorded(settings, rclone)?,
    };
    if !settings.take_over.bucket && !is_inherited {
        let is_known = match &used {
            Some(used) => suits(used, settings),
            None => has_moved_along(&stage, rclone)?,
        };
        let ours =
            [progress.sent, progress.remote_ahead, used.as_ref().and_then(|used| used.found)];
        let has_news = !is_known || !progress.restored && ours.iter().all(|ours| theirs > *ours);
        if let Some(cause) =
            has_news.then(|| rival(settings, survey, is_known)).transpose()?.flatten()
        {
            bail!(
                "{}: {cause}; give this folder another BUCKET, or stop for good whatever else \
                 publishes there, and run once with TAKE_OVER=BUCKET",
                rclone.remote
            );
        }
    }
    let used = used.unwrap_or(UsedRemote::unclaimed(rclone.clone()));
    if is_claimed {
        return Ok(used);
    }
    let owner = Some(place::resolve(stage.work())?);
    // A take-over begins afresh with a folder that has lost its files.
    let landmark = used.landmark.clone().filter(|_| !settings.take_over.bucket);
    Ok(UsedRemote { owner, found: theirs, is_whole: !is_clipped(settings), landmark, ..used })
}

/// Why the folder must keep off a remote whose newest files are not its own.
fn rival(settings: &Settings, survey: &Survey, is_known: bool) -> Result<Option<&'static str>> {
    const THEIRS: &str =
        "has adiffs that may be fuller than this folder's, whose clipped ones would replace them";
    const UNKNOWN: &str =
        "cannot be listed, so it may have adiffs that this folder's clipped ones would replace";
    if !is_clipped(settings) {
        // Whole adiffs may carry on where a lost folder has stopped, unless they have a remote already.
        let is_at_work = survey.timestamp > Some(Time::now().plus(-AT_WORK_SECONDS));
        let has_another =
            !is_known && settings.stage()?.remotes()?.iter().any(|used| used.is_latest);
        return Ok(match survey.sequence {
            _ if only_backfills(settings)? => None,
            _ if is_at_work => Some("another folder has published there within the last hour"),
            Ok(Some(_)) if has_another => Some("has files that this folder has not sent there"),
            _ => None,
        });
    }
    Ok(match survey.sequence {
        Ok(Some(_)) => Some(THEIRS),
        _ if is_known => None,
        // osmx-adiff-builder and a folder that follows another's adiffs write no state files.
        Ok(None) => match survey.rclone.has_changesets()? {
            Ok(has_some) => has_some.then_some(THEIRS),
            Err(Failure::Denied) => Some(UNKNOWN),
            Err(_) => bail!("{}: cannot be reached; run again", survey.rclone.remote),
        },
        Err(_) => Some(UNKNOWN),
    })
}

/// Such a folder writes no state files and no site, so it may work beside the remote's owner.
fn only_backfills(settings: &Settings) -> Result<bool> {
    let backfills = settings.history.is_some() || settings.work.join(backfill::FOLDER).exists();
    Ok(backfills && !settings.review.pages && !settings.stage()?.has_begun())
}

/// Whether `rclone` is a folder that may have been moved together with the working folder.
fn has_moved_along(stage: &Stage, rclone: &Rclone) -> Result<bool> {
    let is_left_behind = |used: &UsedRemote| {
        Rclone::is_local(&used.rclone.remote)
            && !Path::new(&used.rclone.remote).exists()
            && used.owner.as_ref().is_none_or(|owner| !Stage::unchecked(owner).folder().exists())
    };
    Ok(Rclone::is_local(&rclone.remote) && stage.remotes()?.iter().any(is_left_behind))
}

/// Stores a record from `check_remote`. A folder that loses the remote is told so.
pub(super) fn claim_remote(stage: &Stage, ours: &UsedRemote) -> Result<()> {
    let before = stage.remote(&ours.rclone)?;
    if let Some(former) = before.map(|used| other_owner(stage, &used)).transpose()?.flatten() {
        note!("{} is taken away from {}", ours.rclone.remote, former.display());
        let theirs = Stage::unchecked(&former);
        let tell = |used| theirs.set_remote(&UsedRemote { owner: ours.owner.clone(), ..used });
        if let Err(error) = theirs.remote(&ours.rclone).and_then(|used| used.map_or(Ok(()), tell)) {
            note!(
                "warning: stop {} yourself, since it cannot be told: {error:#}",
                former.display()
            );
        }
    }
    stage.set_remote(ours)?;
    ours.owner.as_deref().map_or(Ok(()), |owner| stage.claim_other_remotes(owner))
}

/// Whether `rclone` is taken for the remote that the folder has used without a record. A stage of an
/// earlier release has none, nor has a backup from before the first upload.
pub(super) fn is_unrecorded(settings: &Settings, rclone: &Rclone) -> Result<bool> {
    let stage = settings.stage()?;
    let progress = stage.progress()?;
    Ok(stage.remotes()?.is_empty()
        && (stage.is_of_earlier_release() || progress.restored)
        && (progress.uploads || !is_clipped(settings))
        && standing_bucket_beside(settings, rclone)?.is_none())
}

/// Whether the folder's adiffs may hold less than their changesets.
fn is_clipped(settings: &Settings) -> bool {
    settings.area.is_some() || settings.mode == Mode::Following
}

/// The remote that the folder publishes to, if `typed` is another that is only for this command.
pub(crate) fn standing_bucket_beside(
    settings: &Settings,
    typed: &Rclone,
) -> Result<Option<Rclone>> {
    let Some(standing) = settings.standing_bucket()? else { return Ok(None) };
    // A cron line may give one each time, over that of config.mk.
    let is_latest = settings.stage()?.remote(typed)?.is_some_and(|used| used.is_latest);
    Ok((!is_latest && !standing.is_same_place(typed)?).then_some(standing))
}
