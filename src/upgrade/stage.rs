//! Brings a stage of an earlier format, one of osmx-adiff-builder's or an empty one to the current
//! format.

use anyhow::Result;

use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::publish;
use crate::run::settings::Settings;
use crate::run::stage::earlier::{POSITION_FILE, UPLOADED_FILE};
use crate::run::stage::{FORMAT_VERSION, Mode, Transition, VERSION_FILE};
use crate::run::steps::Header;

/// Format 1's list of the changesets seen while a dump's overlap was replayed.
const LEFT_OUT_FILE: &str = "left-out";
/// What the scripts of earlier formats leave lying, out of a withdrawal's reach.
const DRAFTS: [&str; 3] = ["tmp/parts", "tmp/onramp.adiff", "tmp/file.log"];

/// Comes before a run's first step.
pub fn stage(settings: &Settings) -> Result<()> {
    let stage = settings.stage()?;
    if stage.version()? == FORMAT_VERSION {
        return Ok(());
    }
    let database = match settings.mode {
        Mode::Following => None,
        Mode::Live | Mode::Backfill => Header::read(settings)?.state(),
    };
    // Format 1's scripts note a file just before they apply it.
    let reach = database.map_or(u64::MAX, |state| state.sequence.saturating_add(1));
    let noted = stage.clock_up_to(reach)?.latest().last().copied();
    let position = stage.position()?;

    let mut batch = stage.batch("upgrade")?;
    let mut seen = stage.seen();
    let mut newest_part = None;
    for changeset in stage.changesets()? {
        seen.insert(changeset)?;
        newest_part = newest_part.max(stage.parts(changeset)?.last().map(|part| part.sequence));
    }
    for changeset in stage.text(LEFT_OUT_FILE)?.lines().filter_map(|line| line.parse().ok()) {
        seen.insert(changeset)?;
    }
    seen.save(&mut batch)?;
    batch.commit()?;
    // Parts are written before the clock's line, which a crash can also tear.
    let staged = newest_part.zip(database).map(|(sequence, database)| State {
        sequence: sequence.min(database.sequence),
        timestamp: if sequence < database.sequence { Time::UNKNOWN } else { database.timestamp },
    });
    let mut lock = stage.merge_lock()?;
    let reached = [staged, noted, position].into_iter().flatten();
    let staged = reached.max_by_key(|state| state.sequence);
    // Format 3 has all this in its record already.
    if stage.version()? < 3 || position.is_none() {
        lock.apply(Transition::Upgraded { staged, is_merged: stage.pending()?.is_empty() });
    }
    stage.write_progress(&mut batch, lock.progress())?;
    batch.then();
    batch.write(stage.path(VERSION_FILE), format!("{FORMAT_VERSION}\n").as_bytes())?;
    batch.commit()?;
    [LEFT_OUT_FILE, POSITION_FILE, UPLOADED_FILE]
        .iter()
        .chain(&DRAFTS)
        .try_for_each(|name| publish::remove(&stage.path(name)))
}
