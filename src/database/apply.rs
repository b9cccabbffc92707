//! Applies a change file to the database.

use std::path::Path;

use anyhow::{Result, ensure};

use super::known::{self, StoredElements};
use super::osmx::{Database, Snapshot};
use crate::base::format::osm_xml::read_change;
pub use crate::base::format::state::State;
use crate::base::model::Element;
use crate::base::sys::log::note;

/// A dump overlaps the files of the hours before it, so a feed's time may step back this far.
const STEP_BACK_SECONDS: i64 = 86_400;

/// Which change file a database accepts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accept {
    /// Its next, if the timestamp fits its own.
    Next,
    /// Its next. A run has checked the feed, which one wrong timestamp must not stop.
    NextAtAnyTime,
    /// Any. The file's last word on each element is stored, whatever its version.
    Any,
}

/// Applies `change` and records its sequence and timestamp, all or nothing.
pub fn run(database: &Path, change: &Path, state: State, accept: Accept) -> Result<()> {
    run_after(database, change, state, accept, || Ok(()))
}

/// The same, but it commits only once `first` has ended well. All else is done by then.
pub(crate) fn run_after(
    database: &Path,
    change: &Path,
    state: State,
    accept: Accept,
    first: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let sequence = state.sequence;
    let force = accept == Accept::Any;
    let opened = Database::open_to_write(database)?;
    let mut versions = read_change(change)?;
    let update = opened.update()?;
    if force {
        versions.sort_by_key(Element::key);
    } else {
        ensure_next(update.before(), sequence)?;
        ensure_time_fits(update.before(), state, accept)?;
        known::sort_versions(&mut versions);
    }
    let mut stored = StoredElements::default();
    known::load(update.before(), versions.iter().map(Element::key), &mut stored)?;
    let read = versions.len();
    if !force {
        let news = known::news(&versions, &stored);
        known::keep_flagged(&mut versions, &news);
    }
    let applied = versions.len();
    let skipped = read - versions.len();
    let jumps = if force { 0 } else { known::count_jumps(&versions, &stored) };
    if update.before().zone()?.is_none() && is_far_wider(&versions, &stored) {
        note!(
            "warning: most elements that sequence {sequence} modifies are not in the database, and \
             show as created; for an extract on a wider feed, set AREA= for make, or pipe \
             each file through osc-trim"
        );
    }
    versions.dedup_by(|later, earlier| {
        (later.key() == earlier.key()).then(|| std::mem::swap(later, earlier)).is_some()
    });
    let changes = update.store(&versions, |key| stored.get(&key).map(Box::as_ref), state, jumps)?;
    drop((versions, stored));
    first()?;
    changes.commit()?;
    report(state, applied, skipped, jumps);
    Ok(())
}

/// Moves the database past the files without edits that `list` names, in one transaction.
pub fn run_empty(database: &Path, list: &Path, accept: Accept) -> Result<()> {
    let states = State::read_run(list)?;
    let Some((first, last)) = states.first().zip(states.last()) else { return Ok(()) };
    let opened = Database::open_to_write(database)?;
    let update = opened.update()?;
    ensure_next(update.before(), first.sequence)?;
    ensure_time_fits(update.before(), *last, accept)?;
    update.store(&[], |_| None, *last, 0)?.commit()?;
    states.into_iter().for_each(|state| report(state, 0, 0, 0));
    Ok(())
}

fn ensure_next(before: &Snapshot, sequence: u64) -> Result<()> {
    let Some(stored) = before.sequence()? else { return Ok(()) };
    let next = stored.saturating_add(1);
    ensure!(
        sequence > stored && sequence == next,
        "{}: at sequence {stored}, so {sequence} is not the next{}; go on with {next}",
        before.path().display(),
        if sequence <= stored { " and is applied already" } else { "" }
    );
    Ok(())
}

/// A database's time tells where to go on in another feed, and whether a revert can trust it.
fn ensure_time_fits(before: &Snapshot, state: State, accept: Accept) -> Result<()> {
    let timestamp = state.timestamp;
    if timestamp.is_in_future() {
        note!("warning: {timestamp} is in the future; check it, and this machine's clock");
    }
    let stored = before.timestamp()?.filter(|stored| !stored.is_in_future());
    let Some(stored) = stored.filter(|_| accept == Accept::Next) else { return Ok(()) };
    ensure!(
        timestamp >= stored.plus(-STEP_BACK_SECONDS),
        "{}: is from {stored}, and {timestamp} is over a day before that; give the timestamp of \
         the feed's state file for sequence {}, or if you have, add --any-time",
        before.path().display(),
        state.sequence
    );
    Ok(())
}

fn report(State { sequence, timestamp }: State, applied: usize, skipped: usize, jumps: u64) {
    let jumps = if jumps > 0 { format!(", {jumps} jumps in versions") } else { String::new() };
    note!(
        "applied sequence {sequence} ({timestamp}): {applied} edits, {skipped} skipped as known{jumps}"
    );
}

/// An extract's own feed brings a few elements in from outside; a wider one brings mostly those.
fn is_far_wider(versions: &[Element], stored: &StoredElements) -> bool {
    const TELLING_COUNT: usize = 20;
    let firsts = versions.chunk_by(|a, b| a.key() == b.key()).map(|chain| &chain[0]);
    let (known, unknown): (Vec<_>, Vec<_>) = firsts
        .filter(|first| first.visible && first.version > 1)
        .partition(|first| stored.contains_key(&first.key()));
    unknown.len() >= TELLING_COUNT && unknown.len() > 2 * known.len()
}
