//! Moves the bucket to its remote, so that nothing there ever goes back.
//!
//! | The remote's state files | The upload |
//! |---|---|
//! | Are missing, or name what this folder has sent | Goes on |
//! | Name a later sequence | Waits until this folder has merged as far |
//! | Are both denied | Waits until this folder has caught up with the feed |
//! | Fail in any other way | Waits, and the run fails |
//!
//! A restored folder also waits for the feed, since the original may have sent more than its state files
//! say. A file is deleted here only once rclone has moved that very file, whatever its exit code says.
//! Nothing is read back: rclone sends each MD5 sum, and the server refuses a damaged upload. It works on a
//! full disk, and lists no folder on the remote.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};

use super::bucket::{Bucket, Entry, Failure, Outbox, Place, Rclone, Survey, UsedRemote};
use super::owner;
use super::settings::Settings;
use super::stage::{Lock, MergeLock, Progress, Remote, Stage, Transition, Upload};
use crate::base::format::state::State;
use crate::base::sys::log::note;
use crate::base::sys::order::Order;

/// How long a step waits for another of its kind, before it leaves the work to that.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

/// Takes what is withdrawn out of a working folder, unless that is done.
pub type PurgeIfDue = fn(&Path) -> Result<()>;

/// Sends and deletes all that waits. A caller that `is_caught_up` has just taken all of the feed.
pub fn run(settings: &Settings, is_caught_up: bool, wait: bool, purge: PurgeIfDue) -> Result<()> {
    let rclone =
        settings.bucket.as_ref().context("set BUCKET= to an rclone remote, such as r2:adiffs")?;
    let stage = settings.stage()?;
    if !Bucket::beside(&stage).folder().exists() {
        return Ok(());
    }
    let Some(_uploading) =
        stage.try_lock(Lock::Upload, if wait { Duration::MAX } else { PATIENCE })?
    else {
        note!("another upload is busy in {}; leaving", settings.work.display());
        return Ok(());
    };
    send_all(settings, rclone, is_caught_up, purge)
}

/// Hold the upload lock.
pub(crate) fn send_all(
    settings: &Settings,
    rclone: &Rclone,
    is_caught_up: bool,
    purge: PurgeIfDue,
) -> Result<()> {
    let stage = settings.stage()?;
    let bucket = Bucket::beside(&stage);
    let is_change = is_change_of_remote(settings, rclone)?;
    if is_change {
        bucket.take_back_sent(&stage.merge_lock()?)?;
    }
    let progress = stage.progress()?;
    let waiting = [bucket.entries()?, bucket.deletions()?].concat();
    if waiting.is_empty() {
        return Ok(());
    }
    stage.check_has_files(rclone)?;
    // The review follows an upload that has just found the remote to be ours.
    let is_settled = progress.sent.is_some()
        && progress.sent == progress.staged_sequence()
        && owner::check_record(settings, rclone)?
        && bucket.deletions()?.is_empty()
        && waiting.iter().all(|entry| entry.wave().is_site());
    let survey = if is_settled { Survey::blank(rclone) } else { Survey::of(rclone)? };
    let remote = match (survey.sequence, progress.staged_sequence()) {
        _ if is_settled => Remote::NotAsked,
        (Ok(sequence), _) => Remote::At(sequence),
        (Err(Failure::Other | Failure::NotTried), _) => Remote::Failed,
        (Err(Failure::Denied), Some(_)) if !is_caught_up => {
            let newest = settings.open_feed().and_then(|feed| feed.newest());
            let newest =
                newest.context("the remote cannot be read, so the upload must ask the feed")?;
            Remote::Denied { feed: newest.sequence }
        }
        (Err(Failure::Denied), staged) => Remote::Denied { feed: staged.unwrap_or(0) },
    };
    if remote == Remote::Failed {
        // From here on, deletions wait for the remote too.
        let _ = stage.advance(Transition::UploadBegun(remote));
        return Err(unreachable(&bucket, rclone));
    }
    let used = UsedRemote { is_latest: true, ..owner::check_remote(settings, &survey)? };
    if !survey.withdrawn.is_empty() {
        stage.record_withdrawal(&survey.withdrawn)?;
    }
    purge(&settings.work)?;
    if is_change {
        bucket.change_remote(&stage.merge_lock()?)?;
    }
    bucket.expire_sent()?;
    let _ = owner::claim_remote(&stage, &used);
    send(&bucket, &stage, &survey, remote)?;
    // On a full disk, only the upload has made room for this. Its options have now proved good.
    stage.set_remote(&UsedRemote { rclone: rclone.clone(), ..used }.uploaded())
}

fn is_change_of_remote(settings: &Settings, rclone: &Rclone) -> Result<bool> {
    let stage = settings.stage()?;
    let used = stage.remote(rclone)?;
    let count = stage.remotes()?.len();
    Ok(match used {
        Some(used) if used.is_latest => false,
        _ if count > usize::from(used.is_some()) => true,
        _ => owner::standing_bucket_beside(settings, rclone)?.is_some(),
    })
}

fn send(bucket: &Bucket, stage: &Stage, survey: &Survey, remote: Remote) -> Result<()> {
    let mut lock = stage.merge_lock()?;
    let rclone = survey.rclone;
    let verdict = begin(&mut lock, remote);
    // The upload is what frees a full disk, and is then recorded at its end.
    let is_recorded = lock.save().is_ok();
    let Upload::Go { site, floor } = verdict else { return Ok(()) };
    let progress = lock.progress().clone();
    // A full disk must not hold up the upload.
    let _ = stage.review().enqueue_copied_in(&lock, bucket.changesets()?);
    let outbox = Outbox::take(bucket, lock, |entry| site || !entry.wave().is_site())?;
    let job = Job { bucket, survey, outbox, progress: &progress };
    job.delete()?;

    let place = Place::of(rclone)?;
    let mut due = job.pick(stage, floor, place.as_ref())?;
    let index = State::read(&job.outbox.path(&Entry::IndexState))?
        .filter(|_| due.contains(&Entry::IndexState));
    let packs = place.is_some_and(|place| place.keeps_headers());
    let headers = |entry: &Entry| (entry.wave(), packs && entry.is_of_site());
    due.order_by_key(headers);
    for group in due.chunk_by(|a, b| headers(a) == headers(b)) {
        if !job.outbox.send(rclone, group, packs && group[0].is_of_site())? {
            return Err(unreachable(bucket, rclone));
        }
    }
    drop(job);
    if !is_recorded {
        stage.advance(Transition::UploadBegun(remote))?;
    }
    stage.advance(Transition::Uploaded { index, site, gap_after: progress.gap_after })
}

/// An upload that may go ahead.
struct Job<'a> {
    bucket: &'a Bucket<'a>,
    survey: &'a Survey<'a>,
    outbox: Outbox<'a>,
    progress: &'a Progress,
}

impl Job<'_> {
    fn present(&self, entries: &[Entry]) -> Result<Vec<Entry>> {
        self.survey.present(entries)?.map_err(|_| unreachable(self.bucket, self.survey.rclone))
    }

    fn delete(&self) -> Result<()> {
        let rclone = self.survey.rclone;
        let is_write_only = self.progress.denied;
        let mut deletions = self.outbox.deletions();
        if self.survey.denies_missing_files && !is_write_only {
            deletions = self.present(&deletions)?;
        }
        match if deletions.is_empty() { Ok(()) } else { rclone.delete(&deletions)?.map(drop) } {
            Ok(()) => self.outbox.settle_deletions()?,
            Err(Failure::Denied) if is_write_only => {}
            Err(Failure::Denied) => {
                note!("warning: the remote refuses deletions, so they wait; allow them")
            }
            // On a full disk, the upload must first make room for the trial.
            Err(Failure::NotTried) => note!("warning: so the deletions wait"),
            Err(Failure::Other) => return Err(unreachable(self.bucket, rclone)),
        }
        Ok(())
    }

    /// The files to send. Those that the remote has already, or has newer, are removed here.
    /// `floor` is as far as others may have sent.
    fn pick(&self, stage: &Stage, floor: Option<u64>, place: Option<&Place>) -> Result<Vec<Entry>> {
        let progress = self.progress;
        let mut unsure = stage.unsure();
        // What was merged before a gap is the best there is, unless others have sent more.
        let may_be_older = progress.gap_after.is_none_or(|after| floor > Some(after));
        let sequence = |state: Option<State>| state.map(|state| state.sequence);
        let mut needless = BTreeSet::new();
        let mut cautious = Vec::new();
        let mut due = Vec::new();
        for entry in self.outbox.entries() {
            let is_stale = match entry {
                Entry::AdiffState | Entry::IndexState => {
                    sequence(State::read(&self.outbox.path(&entry))?) < floor
                }
                Entry::OnrampStatus => sequence(progress.indexed) < floor,
                _ => false,
            };
            let is_unsure =
                may_be_older && entry.changeset().map_or(Ok(false), |id| unsure.contains(id))?;
            match (is_stale, is_unsure) {
                (true, _) => _ = needless.insert(entry),
                // It waits until the remote can be asked whether it has a better one.
                (_, true) if progress.denied => {}
                (_, true) => cautious.push(entry),
                _ => due.push(entry),
            }
        }
        needless.extend(self.present(&cautious)?);
        due.extend(cautious);
        if let Some(Place::Folder(folder)) = place {
            needless.extend(self.outbox.linked_into(folder, &due));
        }
        due.retain(|entry| !needless.contains(entry));
        self.outbox.discard(&Vec::from_iter(needless)).map(|()| due)
    }
}

/// Decides, says why if the upload must wait, and notes what is about to be sent.
fn begin(lock: &mut MergeLock, remote: Remote) -> Upload {
    let progress = lock.progress().clone();
    if matches!(remote, Remote::Denied { .. }) && !progress.denied {
        note!(
            "warning: the remote's state cannot be read, so this folder uploads only when it has \
             caught up with the feed; with the right to read and list, it need not wait"
        );
    }
    lock.apply(Transition::UploadBegun(remote));
    let verdict = progress.decide(None, remote).upload;
    match verdict {
        Upload::Behind(None) => {
            note!("this folder is restored, so the upload waits for `make run`")
        }
        Upload::Behind(Some(theirs)) => note!(
            "the remote may have sequence {theirs} and this folder only {}, so the upload waits for \
             it to catch up; if the remote is of another feed, set another BUCKET=",
            progress.merged.unwrap_or(0)
        ),
        _ => {}
    }
    verdict
}

fn unreachable(bucket: &Bucket, rclone: &Rclone) -> Error {
    anyhow!(
        "{}: cannot be reached, does not exist, or has not got all files; what is not sent stays in {} for the next run",
        rclone.remote,
        bucket.folder().display()
    )
}
