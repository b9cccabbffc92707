//! What the review remembers of changesets, mappers and objects. All of it is in one file, and
//! changes in transactions. A run reads only what its changesets lead to, whatever the file's size.

mod chains;
pub mod edits;
pub mod fate;
pub mod followed;
pub mod heirs;
pub mod mappers;
pub mod owed;
mod packing;
pub mod runs;
mod scores;
pub mod sketches;
mod upgrade;

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::upgrade::{open, open_with};
use crate::base::format::changesets::Comment;
use crate::base::format::state::State;
use crate::base::format::summary::{self, Summary};
use crate::base::model::Time;
use crate::base::sys::ledger::{Direction, Ledger, Pages};
use crate::run::stage::Stage;

/// The first byte of a key. These numbers are stored. Each says what follows it, and what it holds.
#[derive(Clone, Copy)]
pub enum Table {
    /// Nothing: the `ReviewState`.
    ReviewState = 1,
    /// Changeset: its `Record`.
    Records = 2,
    /// Changeset: its `StoredComment`.
    Comments = 3,
    /// Changeset, if its summary and page are out of date.
    Stale = 4,
    /// `Expiry`, time and changeset.
    Expiries = 5,
    /// Uid and changeset: when that began.
    Mappers = 6,
    /// Time: a uid higher than all before.
    NewestMappers = 7,
    /// Object and changeset: the edit.
    Edits = 8,
    /// Changeset: the objects that it edited, but for those in its runs.
    Objects = 9,
    /// Changeset and object: the changeset and uid that undid the edit.
    Undone = 10,
    /// Changeset: its row in the lists.
    Rows = 11,
    /// List, day and changeset.
    Members = 12,
    /// The same, for those whose sheet is out of date.
    StaleMembers = 13,
    /// List and day: its sheets.
    Sheets = 14,
    /// Tile and way.
    TileWays = 15,
    /// Tile: the checksum of its file.
    Tiles = 16,
    /// Tile, if its file is out of date.
    StaleTiles = 17,
    /// The last object of a run of creations: its first, the changeset and the edit.
    Creations = 18,
    /// Changeset: its runs.
    Runs = 19,
    /// End and changeset: its score.
    Scores = 20,
    /// The path of a sheet's data or of a feed: its checksum, and the time that it gives.
    Files = 21,
    /// Changeset: its `Followed`.
    Followed = 22,
    /// Only in release 0.3.0: changeset, if its adiff is still to be asked for.
    Wanted = 23,
    /// Changeset, if it is listed as not to be had.
    Missing = 24,
    /// Changeset: the size of the adiff that was reviewed.
    Sizes = 25,
    /// What is `Owed`: its `Debt`.
    Owed = 26,
    /// Object, changeset and heir: the two versions, and whether the heir is a new drawing.
    Heirs = 27,
    /// Heir, changeset and object.
    Origins = 28,
    /// The changeset of some heirs, and that of their objects: the pairs.
    Links = 29,
    /// Changeset and `Event`: a `Sketch` of each thing.
    Sketches = 30,
    /// Cell, kind of thing, `Event` and changeset: a time.
    SketchCells = 31,
    /// Changeset: the versions from which its page has its members' names.
    MemberNames = 32,
}

/// Numbers are big-endian, so that keys sort by them.
#[derive(Clone)]
pub struct Key(Vec<u8>);

impl Table {
    pub fn key(self) -> Key {
        Key(vec![self as u8])
    }

    pub fn of(self, number: u32) -> Key {
        self.key().and(number)
    }
}

impl Key {
    pub fn and(self, number: u32) -> Key {
        self.and_bytes(&number.to_be_bytes())
    }

    pub fn and_bytes(mut self, bytes: &[u8]) -> Key {
        self.0.extend_from_slice(bytes);
        self
    }

    /// Until 2106.
    pub fn and_time(self, time: Time) -> Key {
        self.and(seconds(time))
    }
}

pub fn seconds(time: Time) -> u32 {
    time.unix().clamp(0, u32::MAX.into()) as u32
}

/// The numbers in a key or a value.
pub fn numbers(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_be_bytes(*word))
}

/// The `index`th of them, or 0.
pub fn number(bytes: &[u8], index: usize) -> u32 {
    numbers(bytes).nth(index).unwrap_or(0)
}

/// How the review as a whole stands.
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
    pub feed_time: owed::FeedTime,
    /// Only up to release 0.3.0: the files of that feed that are owed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    missing_comments: Vec<u64>,
    /// Those that have files, and their lines.
    pub watches: Vec<String>,
    pub watch_lines: Vec<String>,
    /// By name, of the tests that their lists were made with.
    pub watch_checksums: std::collections::BTreeMap<String, u32>,
    /// The options of the last review that wrote pages, which stay when it is turned off.
    pub site_options: String,
    /// Summaries have been written, whether or not they still are.
    pub has_summaries: bool,
    pub has_tile_ways: bool,
    /// A checksum of the zone whose ways those are.
    pub tile_zone: u32,
    pub following: Option<followed::Following>,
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

/// What the priority is made from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Signs {
    /// By the name of each sign that is there.
    pub shares: std::collections::BTreeMap<String, f64>,
    pub harm: f64,
    pub harm_reason: Option<String>,
    /// It is small and much of it is harm, so that it adds up with its mapper's others of that sort.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub joins_run: bool,
    /// The score from which its site's changesets were then among the top fifth.
    pub bar: f32,
    pub past: mappers::Past,
}

/// What was found in a changeset's adiff, and what others have done to it since.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// Without its context.
    pub summary: Summary,
    pub signs: Signs,
    /// The lists that it is on.
    pub lists: Vec<String>,
    /// How many of its edits can be undone.
    pub edits: u32,
    pub reverts: Vec<u32>,
    pub reverted_by: Vec<u32>,
    /// Those of `reverts` of which it only deleted what they had made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deletes: Vec<u32>,
    pub state: Option<summary::State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted: Option<fate::Deleted>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deleted_by: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mended_by: Vec<u32>,
    /// A checksum of which edits do not stand, and when the last of those was undone.
    pub marks: u32,
    pub undone_at: Option<Time>,
    /// Its edits have expired once. Those that undid it may be forgotten, so what was concluded stays.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_expired: bool,
    /// Its adiff could not be had, so only the changeset feed has told of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_missing: bool,
}

impl Record {
    /// Whether it is known that nothing of it has been taken back or deleted.
    pub fn is_untouched(&self) -> bool {
        self.state == Some(summary::State::Stands) && self.deleted_by.is_empty()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StoredComment {
    pub comment: Comment,
    /// How often the comment has come or changed.
    pub revisions: u32,
}

/// What is dropped when its time has come.
#[derive(Clone, Copy)]
pub enum Expiry {
    /// The bulk of a large adiff, when the changeset has left the list.
    Window = 1,
    /// The edits and the adiff, after the memory's days.
    Edits = 2,
    /// A comment whose changeset never came.
    Comment = 3,
}

/// One transaction.
pub struct Memory<'a> {
    pages: Pages<'a>,
    /// By their stored bytes, so that none can be out of date.
    unpacked: RefCell<FxHashMap<Box<[u8]>, Rc<Record>>>,
}

impl<'a> Memory<'a> {
    pub fn begin(ledger: &'a Ledger) -> Result<Memory<'a>> {
        Ok(Memory { pages: ledger.begin()?, unpacked: RefCell::default() })
    }

    pub fn commit(self) -> Result<()> {
        self.pages.commit()
    }

    pub fn bytes(&self, key: &Key) -> Result<Option<&[u8]>> {
        self.pages.get(&key.0)
    }

    pub fn put_bytes(&mut self, key: &Key, value: &[u8]) -> Result<bool> {
        self.pages.put(&key.0, value)
    }

    /// An empty one is not stored.
    pub fn put_list(&mut self, key: &Key, list: &[u8]) -> Result<bool> {
        if list.is_empty() { self.delete(key) } else { self.put_bytes(key, list) }
    }

    pub fn mark(&mut self, key: &Key) -> Result<bool> {
        self.put_bytes(key, b"")
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>> {
        self.bytes(key)?
            .map(|bytes| packing::unpack(bytes).ok_or_else(|| self.pages.damaged()))
            .transpose()
    }

    /// Returns whether that is a change.
    pub fn put(&mut self, key: &Key, value: &impl Serialize) -> Result<bool> {
        self.put_bytes(key, &packing::pack(value)?)
    }

    pub fn delete(&mut self, key: &Key) -> Result<bool> {
        self.pages.delete(&key.0)
    }

    /// Shows `visit` what follows `prefix` in each key, and its value, while it returns true.
    pub fn scan(
        &self,
        prefix: &Key,
        from: &Key,
        direction: Direction,
        mut visit: impl FnMut(&[u8], &[u8]) -> bool,
    ) -> Result<()> {
        self.pages.scan(&from.0, direction, |key, value| {
            Ok(key.strip_prefix(&prefix.0[..]).is_some_and(|rest| visit(rest, value)))
        })
    }

    /// What `read` makes of each key with `prefix`, until it gives None.
    pub fn collect<T>(
        &self,
        prefix: &Key,
        mut read: impl FnMut(&[u8], &[u8]) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.scan(prefix, prefix, Direction::Up, |rest, value| {
            read(rest, value).map(|item| found.push(item)).is_some()
        })?;
        Ok(found)
    }

    /// The number that follows `prefix` in each key.
    pub fn ids(&self, prefix: &Key) -> Result<Vec<u32>> {
        self.collect(prefix, |rest, _| numbers(rest).next())
    }

    pub fn delete_all(&mut self, prefix: &Key) -> Result<()> {
        let keys = self.collect(prefix, |rest, _| Some(prefix.clone().and_bytes(rest)))?;
        keys.iter().try_for_each(|key| self.delete(key).map(drop))
    }

    pub fn state(&self) -> Result<ReviewState> {
        Ok(self.get(&Table::ReviewState.key())?.unwrap_or_default())
    }

    pub fn update_state(&mut self, change: impl FnOnce(&mut ReviewState)) -> Result<()> {
        let mut state = self.state()?;
        change(&mut state);
        self.put(&Table::ReviewState.key(), &state).map(drop)
    }

    pub fn record(&self, changeset: u32) -> Result<Option<Record>> {
        let record: Option<Record> = self.get(&Table::Records.of(changeset))?;
        Ok(record.map(|record| Record {
            summary: Summary { context: None, ..record.summary },
            ..record
        }))
    }

    /// The same, for a look at a neighbour, which may be that of hundreds of changesets.
    pub fn shared_record(&self, changeset: u32) -> Result<Option<Rc<Record>>> {
        const MAX_UNPACKED: usize = 2048;
        let Some(bytes) = self.bytes(&Table::Records.of(changeset))? else { return Ok(None) };
        let mut unpacked = self.unpacked.borrow_mut();
        if unpacked.len() == MAX_UNPACKED {
            unpacked.clear();
        }
        if !unpacked.contains_key(bytes) {
            unpacked.extend(self.record(changeset)?.map(|record| (bytes.into(), record.into())));
        }
        Ok(unpacked.get(bytes).cloned())
    }

    /// Whether it has a record that comes from its adiff.
    pub fn is_reviewed(&self, changeset: u32) -> Result<bool> {
        Ok(self.record(changeset)?.is_some_and(|record| !record.is_missing))
    }

    /// Has a known changeset's files written again.
    pub fn mark_stale(&mut self, changeset: u32) -> Result<()> {
        if self.bytes(&Table::Records.of(changeset))?.is_some() {
            self.mark(&Table::Stale.of(changeset))?;
        }
        Ok(())
    }

    pub fn comment(&self, changeset: u32) -> Result<Option<StoredComment>> {
        self.get(&Table::Comments.of(changeset))
    }

    /// Stores a comment over an earlier one.
    pub fn add_comment(&mut self, changeset: u32, comment: Comment) -> Result<()> {
        let known = self.comment(changeset)?;
        let is_news = |known: &StoredComment| {
            (&known.comment.tags, known.comment.comments_count)
                != (&comment.tags, comment.comments_count)
        };
        if known.as_ref().is_none_or(is_news) {
            self.expire_at(Expiry::Comment, comment.created_at.unwrap_or_default(), changeset)?;
            let revisions = known.map_or(0, |known| known.revisions) + 1;
            self.put(&Table::Comments.of(changeset), &StoredComment { comment, revisions })?;
            self.mark_stale(changeset)?;
        }
        Ok(())
    }

    pub fn expire_at(&mut self, expiry: Expiry, time: Time, changeset: u32) -> Result<()> {
        self.mark(&Table::Expiries.of(expiry as u32).and_time(time).and(changeset)).map(drop)
    }

    /// The changesets that have yet to expire.
    pub fn unexpired(&self, expiry: Expiry) -> Result<Vec<u32>> {
        self.collect(&Table::Expiries.of(expiry as u32), |rest, _| Some(number(rest, 1)))
    }

    /// Takes out those whose time is before `limit`.
    pub fn expired(&mut self, expiry: Expiry, limit: Time) -> Result<Vec<u32>> {
        let prefix = Table::Expiries.of(expiry as u32);
        let due = self.collect(&prefix, |rest, _| {
            (number(rest, 0) < seconds(limit)).then(|| (number(rest, 0), number(rest, 1)))
        })?;
        due.into_iter()
            .map(|(time, changeset)| {
                self.delete(&prefix.clone().and(time).and(changeset)).map(|_| changeset)
            })
            .collect()
    }
}

/// One transaction on the memory, which is held no longer, since a review may wait for it.
pub fn change<T>(stage: &Stage, work: impl FnOnce(&mut Memory) -> Result<T>) -> Result<T> {
    let ledger = open(stage)?;
    let mut memory = Memory::begin(&ledger)?;
    let result = work(&mut memory)?;
    memory.commit().map(|()| result)
}

/// Writes the file again if it holds withdrawn text.
pub fn scrub_if_due(ledger: Ledger) -> Result<()> {
    let state = Memory::begin(&ledger)?.state()?;
    if !state.scrub_due {
        return Ok(());
    }
    let clean = packing::pack(&ReviewState { scrub_due: false, ..state })?;
    ledger.scrub(|pages| pages.put(&Table::ReviewState.key().0, &clean).map(drop))
}

/// The id of an Atom feed without a public address.
pub fn feed_id(choice: &str) -> String {
    format!("urn:osm-adiff:review:{:08x}", crate::base::sys::checksum(choice))
}
