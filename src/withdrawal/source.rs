//! In a folder that follows another's adiffs, withdraws what their source has withdrawn.

use anyhow::{Result, ensure};

use super::command::Caller;
use super::{Withdrawal, finish_if_due};
use crate::base::sys::log::note;
use crate::review::memory;
use crate::review::memory::owed::Owed;
use crate::run::bucket::{Bucket, Entry};
use crate::run::settings::Settings;
use crate::run::stage::Stage;

/// Carries out what a round of following has recorded. If that fails, it stays owed. Hold the run lock.
pub fn follow_source(settings: &Settings) -> Result<()> {
    let stage = settings.stage()?;
    if memory::change(&stage, |memory| memory.debt(Owed::Withdrawal))?.is_none() {
        return finish_if_due(&stage);
    }
    let has_sent = has_sent(&stage)?;
    let mut withdrawal = Withdrawal::recorded(&stage)?;
    let changesets = withdrawal.withdrawn.changesets();
    let listed_adiffs = withdrawal.carry_out(settings, &changesets, Caller::Run)?;
    if !withdrawal.found.is_empty() {
        note!(
            "{} files are deleted or rewritten, since the source has withdrawn data",
            withdrawal.found.len()
        );
    }
    withdrawal.leftovers.fail("run again")?;
    ensure!(
        !has_sent || listed_adiffs > 0,
        "the remote has none of the adiffs that were sent, so a withdrawal cannot reach them; mount it or check BUCKET=, and run again"
    );
    memory::change(&stage, |memory| memory.settle_debt(Owed::Withdrawal))
}

/// Whether a published adiff has left for the remote.
fn has_sent(stage: &Stage) -> Result<bool> {
    let bucket = Bucket::beside(stage);
    let has_remote = stage.progress()?.uploads;
    memory::change(stage, |memory| {
        for changeset in memory.followed_changesets()? {
            let is_published = memory.followed(changeset)?.is_some_and(|it| it.is_published());
            if is_published && !bucket.path(&Entry::Changeset(changeset)).exists() {
                return Ok(has_remote);
            }
        }
        Ok(false)
    })
}
