//! Brings a stage of format 1, one of osmx-adiff-builder's or an empty one to the current format.
//!
//! Format 1 is written by scripts, which an operator may go on using with newer tools. So it is
//! read as it is everywhere else, and changes only when the current scripts call for it.

use anyhow::Result;

use super::{FORMAT_VERSION, Stage, VERSION_FILE};
use crate::format::state::State;
use crate::model::Time;
use crate::sys::publish;

/// Format 1's list of the changesets seen while a dump's overlap was replayed.
const LEFT_OUT_FILE: &str = "left-out";
/// Format 1's note of that dump's time, there until the feed has passed it.
const REPLAY_UNTIL_FILE: &str = "replay-until";

impl Stage {
    /// `database` is where the database stands in the feed, if it knows.
    pub fn upgrade(&self, database: Option<State>) -> Result<()> {
        // Format 1's scripts note a file just before they apply it.
        let reach = database.map_or(u64::MAX, |state| state.sequence.saturating_add(1));
        let noted = self.clock_up_to(reach)?.latest().last().copied();
        let position = self.position()?;
        let sequence = |state: Option<State>| state.map(|state| state.sequence);
        if self.version()? == FORMAT_VERSION && sequence(noted) <= sequence(position) {
            return Ok(());
        }

        let (mut batch, mut seen, mut newest_part) = (self.batch("upgrade")?, self.seen(), None);
        for changeset in self.changesets()? {
            seen.insert(changeset)?;
            newest_part = newest_part.max(self.parts(changeset)?.last().map(|part| part.sequence));
        }
        for changeset in self.text(LEFT_OUT_FILE)?.lines().filter_map(|line| line.parse().ok()) {
            seen.insert(changeset)?;
        }
        seen.save(&mut batch)?;
        batch.commit()?;
        // Parts are written before the clock's line, which a crash can also tear.
        let staged = newest_part.zip(database).map(|(sequence, database)| State {
            sequence: sequence.min(database.sequence),
            timestamp: if sequence < database.sequence {
                Time::UNKNOWN
            } else {
                database.timestamp
            },
        });
        if let Some(state) =
            [staged, noted, position].into_iter().flatten().max_by_key(|state| state.sequence)
        {
            self.set_position(&mut batch, state)?;
        }
        batch.write(self.path(VERSION_FILE), format!("{FORMAT_VERSION}\n").as_bytes())?;
        batch.commit()?;
        publish::remove(&self.path(LEFT_OUT_FILE))
    }

    /// The time of a dump whose overlap format 1's scripts were still replaying.
    pub fn unfinished_dump(&self) -> Result<Option<Time>> {
        Ok(Time::parse_full(self.text(REPLAY_UNTIL_FILE)?.trim()).ok())
    }

    pub fn finish_dump(&self) -> Result<()> {
        publish::remove(&self.path(REPLAY_UNTIL_FILE))
    }
}
