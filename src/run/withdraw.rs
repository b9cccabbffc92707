//! Takes the data of changesets out of all that is published, as a redaction demands: first here,
//! and then on every remote that the folder has uploaded to. Each step can be done again.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::bucket::{Bucket, Entry, Failure, Rclone};
use super::purge::{self, Left, affected, located};
use super::settings::{Origin, Settings, hide_remote};
use super::stage::{Lock, Stage};
use super::withdrawn::Withdrawn;
use super::{owner, upload};
use crate::base::sys::log::note;
use crate::base::sys::meter::Meter;
use crate::base::sys::output::print;
use crate::base::sys::publish;
use crate::review::site;

/// Uploads get their turn between two chunks.
const FILES_PER_CHUNK: usize = 500;

/// Prints the path of each published file that it deletes or rewrites, or in a dry run would.
pub fn run(settings: &Settings) -> Result<()> {
    ensure!(
        !settings.changesets.is_empty(),
        "set CHANGESETS= to the ids, such as CHANGESETS='103 105'"
    );
    let stage = settings.stage()?;
    let bucket = Bucket::beside(&stage);
    ensure!(
        stage.folder().exists() || bucket.folder().exists(),
        "{}: is no working folder; set WORK=",
        settings.work.display()
    );
    let mode = if settings.dry_run { Mode::DryRun } else { Mode::Command };
    let Outcome { found, left, .. } = carry_out(settings, &settings.changesets, mode)?;
    print(found.iter().map(|entry| entry.path() + "\n").collect::<String>())?;
    left.fail("withdraw again")
}

/// The same for all that the stage has recorded, in a run, which holds its lock and then uploads.
/// A folder that `has_sent` adiffs must find some on its remotes.
pub(crate) fn carry_out_recorded(settings: &Settings, has_sent: bool) -> Result<()> {
    let changesets = Vec::from_iter(settings.stage()?.withdrawn()?.changesets);
    let Outcome { found, left, remote_adiffs } = carry_out(settings, &changesets, Mode::InRun)?;
    if !found.is_empty() {
        note!(
            "{} files are deleted or rewritten, since the source has withdrawn data",
            found.len()
        );
    }
    left.fail("run again")?;
    ensure!(
        !has_sent || remote_adiffs > 0,
        "the remote has none of the adiffs that were sent, so a withdrawal cannot reach them; mount it or check BUCKET=, and run again"
    );
    Ok(())
}

struct Outcome {
    /// The files that showed the data.
    found: BTreeSet<Entry>,
    left: Left,
    /// How many the remotes have listed.
    remote_adiffs: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    DryRun,
    Command,
    /// The run lock is held already.
    InRun,
}

fn carry_out(settings: &Settings, changesets: &[u32], mode: Mode) -> Result<Outcome> {
    let stage = settings.stage()?;
    let (current, former) = remotes(settings, &stage)?;
    // A command may have its folder of drafts, and wait for the run.
    let batch = stage.batch(if mode == Mode::InRun { "withdraw-in-run" } else { "withdraw" })?;
    let mut withdrawn = stage.withdrawn()?;
    withdrawn.changesets.extend(changesets);
    let folder = &batch.scratch().join("remote");
    let mut job = Job {
        stage: &stage,
        folder,
        withdrawn,
        mode,
        found: BTreeSet::new(),
        left: Left::default(),
        remote_adiffs: 0,
    };
    let own = Vec::from_iter(changesets.iter().map(|&id| Entry::Changeset(id)));
    for rclone in former.iter().chain(&current) {
        // The work here is done even if a remote cannot be reached, which its sweep reports.
        let _ = rclone.download(&own, folder)?;
        job.learn(&own, folder);
    }
    // A file may tell of positions that the files before it show too.
    loop {
        job.clean_here()?;
        let known = job.withdrawn.size();
        if let Some(rclone) = &current {
            job.sweep(rclone, true).unwrap_or_else(|error| job.left.add(error));
        }
        for rclone in &former {
            let remedy = format!(
                "if it is gone for good, take it out of {}",
                stage.remotes_path().display()
            );
            job.sweep(rclone, false)
                .unwrap_or_else(|error| job.left.add(anyhow!("{error:#}; {remedy}")));
        }
        if job.withdrawn.size() == known {
            break;
        }
    }
    if !job.is_dry_run() {
        site::purge(&stage, &job.withdrawn).unwrap_or_else(|error| job.left.add(error));
        if let Some(rclone) = current.as_ref().filter(|_| mode == Mode::Command) {
            send_rest(settings, rclone).unwrap_or_else(|error| job.left.add(error));
        }
    }
    let progress = stage.progress()?;
    let is_unknown = current.is_none()
        && former.is_empty()
        && settings.values.origin("BUCKET") == Origin::Default;
    if is_unknown && (progress.uploads || progress.sent.is_some()) {
        job.left.add(anyhow!("the remote that this folder has uploaded to; give it as BUCKET="));
    }
    Ok(Outcome { found: job.found, left: job.left, remote_adiffs: job.remote_adiffs })
}

/// The remote that the folder publishes to, and the others that are only cleaned. A `BUCKET` that
/// is typed for this command is one of those, unless the folder has no other.
fn remotes(settings: &Settings, stage: &Stage) -> Result<(Option<Rclone>, Vec<Rclone>)> {
    let (current, mut former) = match settings.bucket.clone() {
        None => (settings.standing_bucket()?, Vec::new()),
        Some(typed) => match owner::standing_bucket_beside(settings, &typed)? {
            Some(standing) => (Some(standing), vec![typed]),
            None => (Some(typed), Vec::new()),
        },
    };
    for rclone in &former {
        ensure!(
            !Rclone::is_local(&rclone.remote) || Path::new(&rclone.remote).is_dir(),
            "{}: is no folder, so nothing was done; check BUCKET=",
            rclone.remote
        );
    }
    for rclone in former.iter().chain(&current).filter(|_| !settings.dry_run) {
        owner::check_record(settings, rclone)?;
    }
    for used in stage.remotes()? {
        hide_remote(&used.rclone);
        let same = former.iter().chain(&current).map(|known| known.is_same_place(&used.rclone));
        if same.collect::<Result<Vec<_>>>()?.contains(&true) {
            continue;
        }
        match owner::other_owner(stage, &used)? {
            Some(owner) => note!(
                "warning: {} belongs to {}, so withdraw there too",
                used.rclone.remote,
                owner.display()
            ),
            None => former.push(used.rclone),
        }
    }
    Ok((current, former))
}

fn send_rest(settings: &Settings, rclone: &Rclone) -> Result<()> {
    let stage = settings.stage()?;
    let _uploading = stage.lock(Lock::Upload)?;
    upload::send_all(settings, rclone, false)?;
    ensure!(
        !Bucket::beside(&stage).path(&Entry::Withdrawn).exists()
            && Bucket::beside(&stage).deletions()?.is_empty(),
        "the remote's lists, since the upload waits; `make run` ends the withdrawal"
    );
    Ok(())
}

struct Job<'a> {
    stage: &'a Stage,
    /// For copies of a remote's files.
    folder: &'a Path,
    withdrawn: Withdrawn,
    mode: Mode,
    found: BTreeSet<Entry>,
    left: Left,
    remote_adiffs: usize,
}

impl Job<'_> {
    fn is_dry_run(&self) -> bool {
        self.mode == Mode::DryRun
    }

    fn learn(&mut self, entries: &[Entry], folder: &Path) {
        // A damaged file is named when it is to be cleaned.
        entries
            .iter()
            .filter(|entry| entry.is_adiff())
            .for_each(|entry| _ = self.withdrawn.learn(&folder.join(entry.path())));
    }

    fn clean_here(&mut self) -> Result<()> {
        let (stage, bucket) = (self.stage, Bucket::beside(self.stage));
        let _running = (self.mode == Mode::Command).then(|| stage.lock(Lock::Run)).transpose()?;
        self.withdrawn.add(&stage.withdrawn()?);
        for changeset in self.withdrawn.changesets.clone() {
            stage.parts(changeset)?.iter().for_each(|part| _ = self.withdrawn.learn(&part.path));
        }
        let mut known = 0;
        while std::mem::replace(&mut known, self.withdrawn.size()) != self.withdrawn.size() {
            let shown =
                affected(&bucket.entries()?, bucket.folder(), &self.withdrawn, &mut self.left)?;
            self.learn(&shown, bucket.folder());
            self.found.extend(shown);
        }
        if !self.is_dry_run() {
            purge::record(stage, &self.withdrawn)?;
            self.left.extend(purge::finish(stage, &self.withdrawn)?);
        }
        Ok(())
    }

    fn lock_uploads(&self) -> Result<Option<std::fs::File>> {
        (!self.is_dry_run()).then(|| self.stage.lock(Lock::Upload)).transpose()
    }

    /// Reads every adiff on the remote, newest first, and puts back those that it had to cut.
    /// The review writes the site's files again only for the remote that `is_current`.
    fn sweep(&mut self, rclone: &Rclone, is_current: bool) -> Result<()> {
        let uploading = self.lock_uploads()?;
        let listed = BTreeSet::from_iter(reached(rclone, rclone.list(None)?)?);
        drop(uploading);
        self.remote_adiffs += listed.iter().filter(|entry| entry.is_adiff()).count();
        let is_own = |entry: &Entry| {
            entry.changeset().is_some_and(|id| self.withdrawn.changesets.contains(&id))
        };
        let (own, others): (Vec<_>, Vec<_>) = listed.iter().rev().cloned().partition(is_own);
        let lists = Vec::from_iter(
            others.iter().filter(|entry| !is_current && matches!(entry, Entry::Site(_))).cloned(),
        );
        let adiffs = Vec::from_iter(others.into_iter().filter(Entry::is_adiff));
        let doomed = [self.naming(rclone, &lists, &own)?, own].concat();
        self.delete(rclone, doomed)?;
        note!("reading {} adiffs on {}", adiffs.len(), rclone.remote);
        let mut meter = Meter::new("reading the remote", Some(adiffs.len() as u64));
        for (done, chunk) in adiffs.chunks(FILES_PER_CHUNK).enumerate() {
            publish::remove(self.folder)?;
            let _uploading = self.lock_uploads()?;
            reached(rclone, rclone.download(chunk, self.folder)?)?;
            let mut left = Left::default();
            let shown = affected(chunk, self.folder, &self.withdrawn, &mut left)?;
            self.learn(&shown, self.folder);
            let derived = shown.iter().filter_map(Entry::changeset).flat_map(Entry::of_changeset);
            let derived =
                Vec::from_iter(derived.filter(|entry| !entry.is_adiff() && listed.contains(entry)));
            if !self.is_dry_run() && !shown.is_empty() {
                purge::record(self.stage, &self.withdrawn)?;
                reached(rclone, rclone.download(&derived, self.folder)?)?;
                site::adopt(self.stage, &located(&derived, self.folder))?;
            }
            let doomed = [self.naming(rclone, &lists, &shown)?, derived].concat();
            self.delete(rclone, doomed)?;
            self.put_back(rclone, shown, is_current, &mut left)?;
            self.left.extend(left.moved(self.folder, &rclone.remote));
            meter.set((done * FILES_PER_CHUNK + chunk.len()) as u64);
        }
        Ok(())
    }

    fn put_back(
        &mut self,
        rclone: &Rclone,
        mut shown: Vec<Entry>,
        is_current: bool,
        left: &mut Left,
    ) -> Result<()> {
        self.found.extend(shown.iter().cloned());
        if self.is_dry_run() {
            return Ok(());
        }
        let path = |entry: &Entry| self.folder.join(entry.path());
        shown.retain(|entry| {
            self.withdrawn.hide_in_draft(&path(entry)).map_err(|error| left.add(error)).is_ok()
        });
        shown.sort_unstable();
        for (changeset, path) in located(&shown, self.folder).iter().filter(|_| is_current) {
            self.stage.review().redo(&self.stage.merge_lock()?, *changeset, path)?;
        }
        for group in shown.chunk_by(|a, b| a.wave() == b.wave()) {
            let paths = Vec::from_iter(group.iter().map(Entry::path));
            let arrived = rclone.send(self.folder, group[0].wave().headers(), &paths)?;
            ensure!(!arrived.contains(&false), "{}: has not got all files", rclone.remote);
        }
        Ok(())
    }

    fn delete(&mut self, rclone: &Rclone, entries: Vec<Entry>) -> Result<()> {
        if !self.is_dry_run() && !entries.is_empty() {
            reached(rclone, rclone.delete(&entries)?)?;
        }
        self.found.extend(entries);
        Ok(())
    }

    /// Those of a site's files that may tell of these changesets.
    fn naming(&self, rclone: &Rclone, files: &[Entry], changesets: &[Entry]) -> Result<Vec<Entry>> {
        let ids = BTreeSet::from_iter(changesets.iter().filter_map(Entry::changeset));
        if ids.is_empty() || files.is_empty() {
            return Ok(Vec::new());
        }
        reached(rclone, rclone.download(files, self.folder)?)?;
        Ok(files
            .iter()
            .filter(|entry| site::may_tell_of(entry, &self.folder.join(entry.path()), &ids))
            .cloned()
            .collect())
    }
}

fn reached<T>(rclone: &Rclone, outcome: Result<T, Failure>) -> Result<T> {
    outcome.map_err(|failure| {
        let cause = if failure == Failure::Denied { "denies access" } else { "cannot be reached" };
        anyhow!("{}: {cause}", rclone.remote)
    })
}
