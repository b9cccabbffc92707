//! How the review as a whole stands: the memory's one entry that belongs to no changeset.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::followed::Following;
use super::owed::FeedTime;
use super::stored::{Form, Json};
use super::table::{Table, TableId};
use crate::base::format::state::State;
use crate::base::model::Time;
use crate::base::sys::checksum;
use crate::base::sys::ledger::Ledger;

const STATE: Table<(), Json<ReviewState>> = Table::new(TableId::ReviewState);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewState {
    /// The last run's, as JSON.
    pub options: String,
    /// Of all that a changeset's files depend on.
    pub checksum: u32,
    /// The feed's time that the front page shows.
    pub shown: Option<Time>,
    /// The newest edit, for a folder that has only been backfilled.
    pub newest: Option<Time>,
    /// From this time on, a mapper without changesets in the memory is new here.
    pub knows_mappers_from: Option<Time>,
    /// From this time on, the memory has every changeset. Zero is from the beginning.
    pub whole_from: Option<Time>,
    /// A checksum of the snapshot that the review began with.
    pub origin: Option<u32>,
    /// The id of the main feed, which is settled when that is first written.
    pub feed_id: Option<String>,
    /// What the other ids are made from.
    pub ids: Option<FeedIds>,
    /// The last file of the changeset feed that was read, or is owed.
    pub comments: Option<State>,
    pub feed_time: FeedTime,
    /// Only up to release 0.3.0: the files of that feed that are owed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_comments: Vec<u64>,
    /// The watches that have files, and their lines.
    pub watches: Vec<String>,
    pub watch_lines: Vec<String>,
    /// By name, of the tests that their lists were made with.
    pub watch_checksums: BTreeMap<String, u32>,
    /// The options of the last review that wrote pages, which stay when it is turned off.
    pub site_options: String,
    /// Summaries have been written, whether or not they still are.
    pub has_summaries: bool,
    pub has_tile_ways: bool,
    /// A checksum of the zone whose ways those are.
    pub tile_zone: u32,
    pub following: Option<Following>,
    /// By the clock: when a bucket that is too large to look through on each run last was.
    pub looked: Option<Time>,
    /// The pages' links to osm-revert name their changesets, which those of release 0.3.0 do not.
    pub has_undo_links: bool,
    /// The file's free space holds withdrawn text.
    pub scrub_due: bool,
}

/// A feed reader takes another id for another feed or entry, so these never change.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FeedIds {
    /// The site's address, if it had one from the start.
    pub address: Option<String>,
    pub seed: String,
}

/// The id of an Atom feed without a public address.
pub fn feed_id(choice: &str) -> String {
    format!("urn:osm-adiff:review:{:08x}", checksum(choice))
}

impl Memory<'_> {
    pub fn state(&self) -> Result<ReviewState> {
        let new = || ReviewState { has_undo_links: true, ..ReviewState::default() };
        Ok(self.get(&STATE, ())?.unwrap_or_else(new))
    }

    pub fn update_state(&mut self, change: impl FnOnce(&mut ReviewState)) -> Result<()> {
        let mut state = self.state()?;
        change(&mut state);
        self.put(&STATE, (), &state).map(drop)
    }

    pub fn following(&self) -> Result<Following> {
        Ok(self.state()?.following.unwrap_or_default())
    }

    pub fn update_following(&mut self, change: impl FnOnce(&mut Following)) -> Result<()> {
        self.update_state(|state| change(state.following.get_or_insert_default()))
    }
}

/// Writes the file again if it holds withdrawn text.
pub fn scrub_if_due(ledger: Ledger) -> Result<()> {
    let state = Memory::begin(&ledger)?.state()?;
    if !state.scrub_due {
        return Ok(());
    }
    let clean = Json::encode(&ReviewState { scrub_due: false, ..state })?;
    ledger.scrub(|pages| pages.put(&STATE.key_bytes(()), &clean).map(drop))
}
