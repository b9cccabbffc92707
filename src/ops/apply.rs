//! Applies a change file to the database.

use std::path::Path;

use anyhow::{Result, bail};

use super::known::{self, Known};
use crate::format::osm_xml::read_change;
use crate::format::state::State;
use crate::model::{Element, Time};
use crate::store::osmx::Database;
use crate::sys::log::note;

/// Applies `change` and records its sequence and timestamp, all or nothing.
///
/// With `force`, any sequence is accepted and the file's last word on each element is stored,
/// whatever its version.
pub fn run(
    database: &Path,
    change: &Path,
    sequence: u64,
    timestamp: Time,
    force: bool,
) -> Result<()> {
    let opened = Database::open_to_write(database)?;
    let mut versions = read_change(change)?;
    let update = opened.update()?;
    if let Some(stored) = update.before().sequence()?
        && stored.checked_add(1) != Some(sequence)
        && !force
    {
        bail!(
            "{}: at sequence {stored}, so {sequence} is not the next; apply {} first, or use --force",
            database.display(),
            stored.saturating_add(1)
        );
    }

    if force {
        versions.sort_by_key(Element::key);
    } else {
        known::sort_versions(&mut versions);
    }
    let mut stored = Known::default();
    known::load(update.before(), versions.iter().map(Element::key), &mut stored)?;
    let read = versions.len();
    if !force {
        let news = known::news(&versions, &stored);
        known::keep_flagged(&mut versions, &news);
    }
    let (applied, skipped) = (versions.len(), read - versions.len());
    let jumps = if force { 0 } else { known::count_jumps(&versions, &stored) };
    versions.dedup_by(|later, earlier| {
        (later.key() == earlier.key()).then(|| std::mem::swap(later, earlier)).is_some()
    });
    let state = State { sequence, timestamp };
    update.commit(&versions, |key| stored.get(&key).map(Box::as_ref), state, jumps)?;
    let jumps = if jumps > 0 { format!(", {jumps} jumps in versions") } else { String::new() };
    note!(
        "applied sequence {sequence} ({timestamp}): {applied} edits, {skipped} skipped as known{jumps}"
    );
    Ok(())
}
