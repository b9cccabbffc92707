//! Drops the parts that no merge will need again.

use anyhow::Result;

use super::index::MENDING_SECONDS;
use crate::ops::folder::merging::{Selection, give_up_if_damaged, select};
use crate::ops::folder::settings::Settings;
use crate::sys::publish;

const DAY_SECONDS: i64 = 86_400;

/// Drops the parts of merged changesets that have had none for `keep_days` by the feed's clock.
/// With `hourly`, it drops only the downloads unless a scan of the whole stage is due.
pub fn gc(settings: &Settings, hourly: bool) -> Result<()> {
    let (stage, keep_days) = (settings.stage()?, settings.keep_days);
    publish::remove(&stage.round())?;
    let progress = stage.progress()?;
    if progress.staged.is_none() || hourly && !stage.is_scan_due()? {
        return Ok(());
    }
    let clock = stage.clock()?;
    // What the index has yet to list stays.
    let older_than = |seconds| clock.last_older_than(seconds).min(progress.merged);
    if let Some(overdue) = older_than(MENDING_SECONDS) {
        for changeset in select(&stage, Selection::Unmerged)? {
            if stage.parts(changeset)?.iter().all(|part| part.sequence <= overdue) {
                give_up_if_damaged(&stage, changeset)?;
            }
        }
    }
    if let Some(old) = older_than(i64::from(keep_days) * DAY_SECONDS) {
        let selection = Selection::MergedUpTo(old);
        let still_old = |changeset| selection.holds(&stage, changeset);
        stage.drop_parts(&select(&stage, selection)?, still_old)?;
        stage.trim_clock(&clock, old)?;
    }
    // `make gc` alone does not merge, so it does not stand for the hourly scan.
    if hourly { stage.note_scan() } else { Ok(()) }
}
