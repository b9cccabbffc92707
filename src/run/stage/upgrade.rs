//! Brings a stage of an earlier format, one of osmx-adiff-builder's or an empty one to the current
//! format. Until a run does that, it is read as it is.

use anyhow::Result;

use super::parts::numbered_entries;
use super::{FORMAT_VERSION, Progress, Stage, Transition, VERSION_FILE};
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::publish;

/// Format 1's list of the changesets seen while a dump's overlap was replayed.
const LEFT_OUT_FILE: &str = "left-out";
/// Format 1's note of that dump's time, there until the feed has passed it.
const REPLAY_UNTIL_FILE: &str = "replay-until";

/// What the scripts of earlier formats leave lying, out of a withdrawal's reach.
const DRAFTS: [&str; 3] = ["tmp/parts", "tmp/onramp.adiff", "tmp/file.log"];

const POSITION_FILE: &str = "position";
const UPLOADED_FILE: &str = "uploaded";

impl Stage {
    /// Format 2 has no record, and tells these things by which files are there.
    pub(super) fn progress_of_format_2(&self) -> Result<Progress> {
        let staged = State::read(&self.path(POSITION_FILE))?;
        let arrived = State::read(&self.path(UPLOADED_FILE))?;
        let pending = numbered_entries(&self.path("pending"), "")?;
        let merged = pending.first().map(|first| first.0.saturating_sub(1));
        let indexed = State::read(&self.work().join("bucket-data/index/state.txt"))?;
        Ok(Progress {
            staged,
            merged: merged.or(staged.map(|state| state.sequence)),
            indexed: indexed.or(arrived),
            sent: arrived.map(|state| state.sequence),
            arrived,
            uploads: arrived.is_some(),
            review: self.path("review/new").is_dir(),
            ..Progress::default()
        })
    }

    /// Such a stage has no record of its remote. osmx-adiff-builder's counts too.
    pub fn is_of_earlier_release(&self) -> bool {
        self.version().is_ok_and(|version| version < FORMAT_VERSION)
            && ["clock", "split-adiffs"].iter().any(|name| self.path(name).exists())
    }

    /// `database` is where the database stands in the feed, if it knows.
    pub fn upgrade(&self, database: Option<State>) -> Result<()> {
        if self.version()? == FORMAT_VERSION {
            return Ok(());
        }
        // Format 1's scripts note a file just before they apply it.
        let reach = database.map_or(u64::MAX, |state| state.sequence.saturating_add(1));
        let noted = self.clock_up_to(reach)?.latest().last().copied();
        let position = self.position()?;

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
        let mut lock = self.merge_lock()?;
        let reached = [staged, noted, position].into_iter().flatten();
        let staged = reached.max_by_key(|state| state.sequence);
        // Format 3 has all this in its record already.
        if self.version()? < 3 || position.is_none() {
            lock.apply(Transition::Upgraded { staged, is_merged: self.pending()?.is_empty() });
        }
        self.write_progress(&mut batch, lock.progress())?;
        batch.then();
        batch.write(self.path(VERSION_FILE), format!("{FORMAT_VERSION}\n").as_bytes())?;
        batch.commit()?;
        [LEFT_OUT_FILE, POSITION_FILE, UPLOADED_FILE]
            .iter()
            .chain(&DRAFTS)
            .try_for_each(|name| publish::remove(&self.path(name)))
    }

    /// The time of a dump whose overlap format 1's scripts were still replaying.
    pub fn unfinished_dump(&self) -> Result<Option<Time>> {
        Ok(Time::parse_full(self.text(REPLAY_UNTIL_FILE)?.trim()).ok())
    }

    pub fn finish_dump(&self) -> Result<()> {
        publish::remove(&self.path(REPLAY_UNTIL_FILE))
    }
}
