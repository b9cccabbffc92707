//! A changeset's summary, as `docs/review.md` describes its JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::model::{Key, Kind, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub changeset: Option<u32>,
    pub uid: Option<u32>,
    pub user: Option<String>,
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub bbox: Option<[f64; 4]>,
    /// What was done, in one line. Empty in a record of an earlier release.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub what: String,
    pub created: u64,
    pub modified: u64,
    pub deleted: u64,
    pub indirect: u64,
    pub keys: BTreeMap<String, u64>,
    pub flags: Vec<Flag>,
    /// Only a working folder's review knows these.
    #[serde(flatten)]
    pub context: Option<Context>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    pub flag: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub id: u64,
    pub detail: String,
    /// Longitude and latitude. None where the adiff has no position, and in a record of an earlier release.
    #[serde(default)]
    pub at: Option<[f64; 2]>,
}

impl Flag {
    pub fn key(&self) -> Key {
        Kind::from_name(&self.kind).unwrap_or(Kind::Node).key(self.id)
    }
}

/// How much of some edits is on the map now, whoever took the rest back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Stands,
    PartlyUndone,
    Undone,
}

impl State {
    /// Of both together.
    pub fn and(self, other: State) -> State {
        if self == other { self } else { State::PartlyUndone }
    }

    pub fn words(self) -> &'static str {
        ["stands", "partly undone", "undone"][self as usize]
    }
}

/// What the mapper said, and what came before and after.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    pub comment: Option<String>,
    pub editor: Option<String>,
    pub source: Option<String>,
    pub hashtags: Option<Vec<String>>,
    pub tags: Option<BTreeMap<String, String>>,
    pub comments_count: Option<u32>,
    pub priority: f64,
    pub reasons: Vec<String>,
    pub reverts: Vec<u32>,
    pub reverted_by: Vec<u32>,
    /// None where an earlier release has forgotten the edits.
    pub state: Option<State>,
    /// The changesets that have since deleted something that it made or changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deleted_by: Vec<u32>,
    /// Those that drew again what it deleted, or put about back what it dragged.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mended_by: Vec<u32>,
    /// How many more the changeset feed counts than another's adiff shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_edits: Option<u32>,
}

impl Context {
    /// Its priority, as long as anything of it is left to look at.
    pub fn rank(&self) -> f64 {
        if self.state == Some(State::Undone) { 0.0 } else { self.priority }
    }
}
