//! Moves the bucket to its remote, so that nothing there ever goes back.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};

use super::withdraw;
use crate::format::state::{MAX_STATE_BYTES, State};
pub use crate::store::bucket::Rclone;
use crate::store::bucket::{Bucket, Entry, Failure, Outbox};
use crate::store::stage::{Lock, Progress, Remote, Stage, Upload, Withdrawals};
use crate::sys::input::{Input, read_text};
use crate::sys::log::note;
use crate::sys::output::print;

const PATIENCE: Duration = Duration::from_secs(20);

/// Sends and deletes all that waits. Unless it is to `wait`, it soon leaves that to a busy upload.
pub fn run(work: &Path, rclone: &Rclone, wait: bool) -> Result<()> {
    let stage = Stage::of_work(work)?;
    let Some(_uploading) =
        stage.try_lock(Lock::Upload, if wait { Duration::MAX } else { PATIENCE })?
    else {
        note!("another upload is busy in {}; leaving", work.display());
        return Ok(());
    };
    send_all(&stage, rclone)
}

/// Hold the upload lock.
pub(super) fn send_all(stage: &Stage, rclone: &Rclone) -> Result<()> {
    let bucket = Bucket::beside(stage);
    let (progress, waiting) =
        (stage.progress()?, [bucket.entries()?, bucket.deletions()?].concat());
    if waiting.is_empty() {
        return Ok(());
    }
    // The review follows an upload that has just found the remote to be ours.
    let is_settled = progress.sent.is_some() && progress.sent == progress.staged_sequence();
    let remote = if is_settled && waiting.iter().all(|entry| entry.wave().is_site()) {
        Remote::NotAsked
    } else {
        read(stage, rclone)?
    };
    if stage.progress()?.purge_due {
        withdraw::purge(stage)?;
    }
    send(&bucket, stage, rclone, remote, |_| true)
}

/// Also takes over what another copy of this folder has withdrawn.
fn read(stage: &Stage, rclone: &Rclone) -> Result<Remote> {
    let text = match rclone.read(&[Entry::IndexState, Entry::AdiffState, Entry::Withdrawn])? {
        Ok(text) => text,
        Err(Failure::Denied) => return Ok(Remote::Denied),
        Err(Failure::Other) => return Ok(Remote::Failed),
    };
    let ids = text.lines().filter_map(|line| line.parse().ok());
    let withdrawn: Withdrawals = ids.map(|id| (id, Default::default())).collect();
    if !withdrawn.is_empty() {
        withdraw::record(stage, &withdrawn)?;
    }
    let sequence = |line: &str| line.strip_prefix("sequenceNumber=")?.trim().parse().ok();
    Ok(Remote::At(text.lines().filter_map(sequence).max()))
}

fn send(
    bucket: &Bucket,
    stage: &Stage,
    rclone: &Rclone,
    remote: Remote,
    wanted: impl Fn(&Entry) -> bool,
) -> Result<()> {
    let mut lock = stage.merge_lock()?;
    let verdict = begin(&mut lock.progress, remote);
    // The upload is what frees a full disk. Unrecorded, it only looks like another copy's.
    let _ = lock.save();
    let (site, floor) = match verdict {
        Upload::Go { site, floor } => (site, floor),
        Upload::Behind(_) => return Ok(()),
        Upload::Blind => return Err(unreachable(bucket, rclone)),
    };
    let (progress, mut unsure) = (lock.progress.clone(), stage.unsure());
    let outbox =
        Outbox::take(bucket, lock, |entry| wanted(entry) && (site || !entry.wave().is_site()))?;
    match outbox.delete(rclone)? {
        Ok(()) => {}
        Err(Failure::Denied) if progress.denied => {}
        Err(Failure::Denied) => {
            note!("warning: the remote refuses deletions, so they wait; allow them")
        }
        Err(Failure::Other) => return Err(unreachable(bucket, rclone)),
    }

    // What was merged before a gap is the best there is, unless others have sent more.
    let may_be_older = progress.gap_after.is_none_or(|after| floor > Some(after));
    let sequence = |state: Option<State>| state.map(|state| state.sequence);
    let (mut stale, mut cautious, mut plain) = (Vec::new(), Vec::new(), Vec::new());
    for entry in outbox.entries() {
        let is_stale = match entry {
            Entry::AdiffState | Entry::IndexState => {
                sequence(State::read(&outbox.path(&entry))?) < floor
            }
            Entry::OnrampStatus => sequence(progress.indexed) < floor,
            _ => false,
        };
        let is_unsure =
            may_be_older && entry.changeset().map_or(Ok(false), |id| unsure.contains(id))?;
        match (is_stale || is_unsure && progress.denied, is_unsure) {
            (true, _) => stale.push(entry),
            (_, true) => cautious.push(entry),
            _ => plain.push(entry),
        }
    }
    outbox.discard(&stale)?;
    let index_state = State::read(&outbox.path(&Entry::IndexState))?
        .filter(|_| plain.contains(&Entry::IndexState));
    let mut groups = Vec::new();
    for (entries, replace) in [(&mut cautious, false), (&mut plain, true)] {
        entries.sort_by_key(Entry::wave);
        groups.extend(entries.chunk_by(|a, b| a.wave() == b.wave()).map(|group| (group, replace)));
    }
    groups.sort_by_key(|(group, _)| group[0].wave());
    for (group, replace) in groups {
        if !outbox.send(rclone, group, replace)? {
            return Err(unreachable(bucket, rclone));
        }
    }
    drop(outbox);
    stage.update(|now| {
        now.arrived = index_state.or(now.arrived);
        if site && now.merged >= now.remote_ahead && !now.restored {
            now.remote_ahead = None;
            now.gap_after.take_if(|after| progress.gap_after == Some(*after));
        }
    })
}

/// Decides, says why if the upload must wait, and notes what is about to be sent.
fn begin(progress: &mut Progress, remote: Remote) -> Upload {
    if remote == Remote::Denied && !progress.denied {
        note!(
            "warning: the remote denies reading, so the upload cannot check that it is not ahead \
             of this folder; allow reading, or let no other folder write there"
        );
    }
    progress.denied =
        remote == Remote::Denied || progress.denied && !matches!(remote, Remote::At(_));
    progress.uploads = true;
    let verdict = progress.decide(None, remote).upload;
    match verdict {
        Upload::Go { floor, .. } if progress.staged.is_some() => {
            progress.remote_ahead = floor;
            progress.sent = progress.sent.max(progress.staged_sequence());
        }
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

pub(super) fn unreachable(bucket: &Bucket, rclone: &Rclone) -> Error {
    anyhow!(
        "rclone could not reach {}; what is not sent stays in {} for the next run",
        rclone.remote.display(),
        bucket.folder().display()
    )
}

/// Prints `upload` or `wait` for a remote whose newest state file is `remote`, which may be empty.
/// A stage that is behind, as after a restore, would replace changesets with their beginnings.
pub fn check_remote(work: &Path, remote: &Path) -> Result<()> {
    let state = State::parse(&read_text(remote, MAX_STATE_BYTES)?).ok();
    let (stage, remote) = (Stage::of_work(work)?, Remote::At(state.map(|state| state.sequence)));
    let mut lock = stage.merge_lock()?;
    let verdict = begin(&mut lock.progress, remote);
    let _ = lock.save();
    drop(lock);
    let Upload::Go { site: true, .. } = verdict else { return print("wait\n") };
    // The script that asks holds the upload lock, and knows only the kinds of file of its release.
    if let Some(address) = std::env::var_os("BUCKET").filter(|address| !address.is_empty()) {
        let flags = super::settings::words(&std::env::var("UPLOAD_FLAGS").unwrap_or_default());
        let rclone = Rclone { remote: address, flags: flags.context("UPLOAD_FLAGS")? };
        let bucket = Bucket::beside(&stage);
        let deletions = bucket.deletions()?;
        send(&bucket, &stage, &rclone, remote, |entry| match entry {
            Entry::Site(name) => name != "index.html" && name != "feed.atom",
            _ => *entry == Entry::Withdrawn || deletions.contains(entry),
        })?;
    }
    print("upload\n")
}

/// Remembers the `index/state.txt` that has arrived at the remote, for the status.
pub fn note_upload(work: &Path, state: &Path) -> Result<()> {
    let parsed = State::parse(&read_text(state, MAX_STATE_BYTES)?);
    let remedy = || format!("{}: give index/state.txt", Input::name_of(state));
    let arrived = parsed.with_context(remedy)?;
    Stage::of_work(work)?
        .update(|progress| (progress.arrived, progress.uploads) = (Some(arrived), true))
}
