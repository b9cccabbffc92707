//! A whole withdrawal: first in the working folder, and then on every remote that it has uploaded to.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::remote::Remote;
use super::{Withdrawal, purge_if_due, review};
use crate::base::sys::log::note;
use crate::base::sys::output::print;
use crate::run::bucket::{Bucket, Entry, Rclone};
use crate::run::settings::{Origin, Settings, hide_remote};
use crate::run::stage::{Lock, Stage};
use crate::run::{owner, upload};

/// `make withdraw`. Prints the path of each published file that it deletes or rewrites,
/// or in a dry run would.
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
    let mut withdrawal =
        Withdrawal { is_dry_run: settings.dry_run, ..Withdrawal::recorded(&stage)? };
    withdrawal.carry_out(settings, &settings.changesets, Caller::Command)?;
    print(withdrawal.found.iter().map(|entry| entry.path() + "\n").collect::<String>())?;
    withdrawal.leftovers.fail("withdraw again")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    Command,
    /// It holds the run lock already, and uploads afterwards.
    Run,
}

impl Withdrawal<'_> {
    /// Returns how many adiffs the remotes have listed.
    pub(super) fn carry_out(
        &mut self,
        settings: &Settings,
        changesets: &[u32],
        caller: Caller,
    ) -> Result<usize> {
        let stage = self.stage;
        let (current, former) = remotes(settings, stage)?;
        // A command may have its folder of drafts, and wait for the run.
        let batch =
            stage.batch(if caller == Caller::Run { "withdraw-in-run" } else { "withdraw" })?;
        let copies = &batch.scratch().join("remote");
        // The wait for that folder may have been long.
        self.withdrawn.add(&stage.withdrawn()?);
        self.withdrawn.add_changesets(changesets);
        let own = Vec::from_iter(changesets.iter().map(|&id| Entry::Changeset(id)));
        for rclone in former.iter().chain(&current) {
            // The work here is done even if a remote cannot be reached, which its purge reports.
            let _ = rclone.download(&own, copies)?;
            self.learn(&own, copies);
        }
        let mut listed_adiffs = 0;
        // A file may tell of positions that the files before it show too.
        loop {
            self.clean_folder(caller)?;
            let known = self.withdrawn.size();
            if let Some(rclone) = &current {
                let remote = Remote { rclone, is_current: true, copies };
                let purged = self.purge_remote(&remote, &mut listed_adiffs);
                self.leftovers.add_failure(purged);
            }
            for rclone in &former {
                let remote = Remote { rclone, is_current: false, copies };
                if let Err(error) = self.purge_remote(&remote, &mut listed_adiffs) {
                    self.leftovers.add(anyhow!(
                        "{error:#}; if it is gone for good, take its whole entry out of the list in {}",
                        stage.remotes_path().display()
                    ));
                }
            }
            if self.withdrawn.size() == known {
                break;
            }
        }
        if !self.is_dry_run {
            self.leftovers.add_failure(review::purge(stage, &self.withdrawn));
            if let Some(rclone) = current.as_ref().filter(|_| caller == Caller::Command) {
                self.leftovers.add_failure(send_rest(settings, rclone));
            }
        }
        let progress = stage.progress()?;
        let is_unknown = current.is_none()
            && former.is_empty()
            && settings.values.origin("BUCKET") == Origin::Default;
        if is_unknown && (progress.uploads || progress.sent.is_some()) {
            self.leftovers
                .add(anyhow!("the remote that this folder has uploaded to; give it as BUCKET="));
        }
        Ok(listed_adiffs)
    }

    fn clean_folder(&mut self, caller: Caller) -> Result<()> {
        if self.is_dry_run {
            return self.search_folder();
        }
        let _running =
            (caller == Caller::Command).then(|| self.stage.lock(Lock::Run)).transpose()?;
        self.search_folder()?;
        self.stage.record_withdrawal(&self.withdrawn)?;
        self.finish_folder()
    }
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
    upload::send_all(settings, rclone, false, purge_if_due)?;
    ensure!(
        !Bucket::beside(&stage).path(&Entry::Withdrawn).exists()
            && Bucket::beside(&stage).deletions()?.is_empty(),
        "the remote's lists, since the upload waits; `make run` ends the withdrawal"
    );
    Ok(())
}
