//! Takes the data of changesets out of all that is published, as a redaction demands.
//!
//! A withdrawal is first recorded in the stage. From then on, each step hides the data as it writes,
//! with `run/stage/withdrawn`. What was written before is *purged* here: in the `folder`, in its `review`,
//! and on each `remote`. That can be done again, and goes on past a damaged file.

mod command;
mod folder;
mod leftovers;
mod remote;
mod review;
mod source;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

pub use self::command::run;
use self::leftovers::Leftovers;
pub use self::source::follow_source;
use crate::run::bucket::Entry;
use crate::run::stage::{Stage, Withdrawn};

/// One pass over what a working folder has published.
struct Withdrawal<'a> {
    stage: &'a Stage,
    /// It grows as the files tell more of what the changesets did.
    withdrawn: Withdrawn,
    /// Nothing is changed.
    is_dry_run: bool,
    /// The published files that showed the data.
    found: BTreeSet<Entry>,
    leftovers: Leftovers,
}

impl Withdrawal<'_> {
    /// Of all that the stage has recorded.
    fn recorded(stage: &Stage) -> Result<Withdrawal<'_>> {
        Ok(Withdrawal {
            stage,
            withdrawn: stage.withdrawn()?,
            is_dry_run: false,
            found: BTreeSet::new(),
            leftovers: Leftovers::default(),
        })
    }
}

/// Purges a working folder if that is due, as after a restore and before an upload. It stays due,
/// since a step that began before the record may still write.
pub fn purge_if_due(work: &Path) -> Result<()> {
    if_due(&Stage::of_work(work)?, |withdrawal| withdrawal.purge_folder())
}

/// The same for the last time. Hold the run lock.
pub fn finish_if_due(stage: &Stage) -> Result<()> {
    if_due(stage, |withdrawal| withdrawal.finish_folder())
}

fn if_due(stage: &Stage, purge: fn(&mut Withdrawal) -> Result<()>) -> Result<()> {
    if stage.progress()?.purge_due {
        let mut withdrawal = Withdrawal::recorded(stage)?;
        purge(&mut withdrawal)?;
        withdrawal.leftovers.warn();
    }
    Ok(())
}
