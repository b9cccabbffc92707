//! Each changeset's record, which is kept for good, and whether its files are out of date.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::list::List;
use super::stored::Json;
use super::table::{Table, TableId};
use crate::base::format::summary::{self, Summary};
use crate::base::model::Time;

const RECORDS: Table<u32, Json<Record>> = Table::new(TableId::Records);
/// The changesets whose summary and page are out of date.
const STALE: Table<u32, ()> = Table::new(TableId::Stale);
/// The changesets that are listed as not to be had.
const MISSING: Table<u32, ()> = Table::new(TableId::Missing);
/// By changeset: the bytes of the adiff that was reviewed.
const SIZES: Table<u32, u64> = Table::new(TableId::Sizes);

/// What the priority is made from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Signs {
    /// By the name of each sign that is there.
    pub shares: BTreeMap<String, f64>,
    pub harm: f64,
    pub harm_reason: Option<String>,
    /// It is small and much of it is harm, so that it adds up with its mapper's others of that sort.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub joins_run: bool,
    /// The score from which its site's changesets were then among the top fifth.
    pub bar: f32,
    pub past: Past,
}

/// What was found in a changeset's adiff, and what others have done to it since.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// Without its context.
    pub summary: Summary,
    pub signs: Signs,
    /// The lists that it is on.
    pub lists: Vec<List>,
    /// How many of its edits can be undone.
    pub edits: u32,
    pub reverts: Vec<u32>,
    pub reverted_by: Vec<u32>,
    /// Those of `reverts` of which it only deleted what they had made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deletes: Vec<u32>,
    pub state: Option<summary::State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Deleted>,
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

/// A mapper's past, as of the start of one changeset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Past {
    pub changesets: u32,
    /// On how many days they made those.
    pub days: u32,
    /// Whether the memory would know of others.
    pub is_known: bool,
    /// From when on it knows of all. Zero is from the beginning.
    pub since: Option<Time>,
    /// Their uid is in the highest tenth of those given out by then.
    pub is_recent_account: bool,
}

/// How much of what edits made or changed has been deleted, where nothing was put back.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Deleted {
    Some,
    All,
}

impl Deleted {
    pub fn words(self) -> &'static str {
        ["partly deleted since", "deleted since"][self as usize]
    }
}

/// Records by their stored bytes, so that none can be out of date.
#[derive(Default)]
pub(super) struct RecordCache(FxHashMap<Box<[u8]>, Rc<Record>>);

impl Memory<'_> {
    pub fn record(&self, changeset: u32) -> Result<Option<Record>> {
        Ok(self.get(&RECORDS, changeset)?.map(|record| Record {
            summary: Summary { context: None, ..record.summary },
            ..record
        }))
    }

    /// The same, for a look at a neighbour, which may be that of hundreds of changesets.
    pub fn shared_record(&self, changeset: u32) -> Result<Option<Rc<Record>>> {
        const MAX_CACHED: usize = 2048;
        let Some(bytes) = self.pages.get(&RECORDS.key_bytes(changeset))? else { return Ok(None) };
        let RecordCache(cached) = &mut *self.records.borrow_mut();
        if cached.len() == MAX_CACHED {
            cached.clear();
        }
        if !cached.contains_key(bytes) {
            cached.extend(self.record(changeset)?.map(|record| (bytes.into(), record.into())));
        }
        Ok(cached.get(bytes).cloned())
    }

    pub fn has_record(&self, changeset: u32) -> Result<bool> {
        self.has(&RECORDS, changeset)
    }

    /// Whether it has a record that comes from its adiff.
    pub fn is_reviewed(&self, changeset: u32) -> Result<bool> {
        Ok(self.record(changeset)?.is_some_and(|record| !record.is_missing))
    }

    /// The changesets that have a record, in order.
    pub fn changesets(&self) -> Result<Vec<u32>> {
        self.keys(&RECORDS)
    }

    /// Returns whether that is a change.
    pub fn set_record(&mut self, changeset: u32, record: &Record) -> Result<bool> {
        self.put(&RECORDS, changeset, record)
    }

    /// With all else that this file keeps of the changeset.
    pub fn drop_record(&mut self, changeset: u32) -> Result<()> {
        self.delete(&RECORDS, changeset)?;
        self.delete(&STALE, changeset)?;
        self.delete(&MISSING, changeset)?;
        self.delete(&SIZES, changeset).map(drop)
    }

    /// Its summary and page are to be written again. One without a record has neither.
    pub fn mark_stale(&mut self, changeset: u32) -> Result<()> {
        if self.has_record(changeset)? {
            self.mark(&STALE, changeset)?;
        }
        Ok(())
    }

    pub fn stale_changesets(&self) -> Result<Vec<u32>> {
        self.keys(&STALE)
    }

    pub fn mark_written(&mut self, changeset: u32) -> Result<()> {
        self.delete(&STALE, changeset).map(drop)
    }

    /// Whether it is listed as not to be had.
    pub fn is_missing(&self, changeset: u32) -> Result<bool> {
        self.has(&MISSING, changeset)
    }

    pub fn count_missing(&self) -> Result<usize> {
        Ok(self.keys(&MISSING)?.len())
    }

    /// Returns whether that is a change.
    pub fn set_missing(&mut self, changeset: u32, is_missing: bool) -> Result<bool> {
        if is_missing { self.mark(&MISSING, changeset) } else { self.delete(&MISSING, changeset) }
    }

    /// The bytes of the adiff that was reviewed, which tell it from another of that changeset.
    pub fn reviewed_size(&self, changeset: u32) -> Result<Option<u64>> {
        self.get(&SIZES, changeset)
    }

    pub fn set_reviewed_size(&mut self, changeset: u32, bytes: u64) -> Result<()> {
        self.put(&SIZES, changeset, &bytes).map(drop)
    }
}
