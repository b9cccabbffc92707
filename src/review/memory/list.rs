//! The site's lists of changesets: all of them, each watch's and each mapper's.

use serde::{Deserialize, Serialize};

use super::stored::{Encoding, seconds};
use crate::base::model::Time;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum List {
    All,
    Watch(String),
    Mapper(u32),
}

/// Counted from 1970.
pub type Day = u32;

impl List {
    /// The lists that a changeset is on when nothing is known of its edits.
    pub fn usual(uid: Option<u32>) -> Vec<List> {
        [List::All].into_iter().chain(uid.map(List::Mapper)).collect()
    }

    /// As it is stored, and as its sheets' names begin.
    pub fn name(&self) -> String {
        match self {
            List::All => String::new(),
            List::Watch(name) => format!("watch.{name}."),
            List::Mapper(uid) => format!("mapper.{uid}."),
        }
    }

    pub fn is_mappers(&self) -> bool {
        matches!(self, List::Mapper(_))
    }

    /// A mapper's changesets are few, and not parted by day.
    pub fn day(&self, time: Time) -> Day {
        if self.is_mappers() { 0 } else { seconds(time) / 86_400 }
    }
}

impl From<List> for String {
    fn from(list: List) -> String {
        list.name()
    }
}

impl From<String> for List {
    fn from(name: String) -> List {
        match name.trim_end_matches('.').split_once('.') {
            Some(("watch", name)) => List::Watch(name.into()),
            Some((_, uid)) => List::Mapper(uid.parse().unwrap_or(0)),
            None => List::All,
        }
    }
}

/// Its name, and a zero.
impl Encoding for List {
    fn write(&self, bytes: &mut Vec<u8>) {
        (self.name(), 0_u8).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<List> {
        let (mut name, rest) = bytes.split_at(memchr::memchr(0, bytes)?);
        *bytes = &rest[1..];
        String::read(&mut name).map(List::from)
    }
}
