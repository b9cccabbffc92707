//! What the lists and feeds say of a changeset.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::List;
use crate::format::summary::Summary;
use crate::model::Time;
use crate::ops::review::priority::LOOK_FIRST;
use crate::ops::review::site::assets;
use crate::store::memory::{Memory, Record, StoredComment, Table};

const SHOWN_NAMES: usize = 3;
const SHOWN_KEYS: usize = 3;
const DETAILS: usize = 5;

/// `list.js` reads the same fields.
#[derive(Default, Serialize, Deserialize)]
pub struct Shown {
    pub id: u32,
    pub end: Time,
    pub user: String,
    pub uid: u32,
    pub comment: String,
    /// The first names, or else the position.
    pub place: String,
    /// Counts and keys.
    pub what: String,
    /// Further words to search by.
    pub words: String,
    pub flags: BTreeMap<String, usize>,
    pub priority: f64,
    /// Only if it is to be looked at first.
    pub reasons: Vec<String>,
    /// Such as `reverted`.
    pub marks: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Row {
    pub shown: Shown,
    pub updated: Time,
    /// Of the first flags.
    pub details: Vec<String>,
    lists: Vec<String>,
}

impl Row {
    pub fn new(summary: &Summary, record: &Record, said: Option<&StoredComment>) -> Row {
        let (context, end) =
            (summary.context.clone().unwrap_or_default(), summary.end.unwrap_or_default());
        let mut flags = BTreeMap::new();
        summary.flags.iter().for_each(|flag| *flags.entry(flag.flag.clone()).or_default() += 1);
        let mut keys = Vec::from_iter(&summary.keys);
        keys.sort_by_key(|(_, count)| Reverse(**count));
        let keys =
            Vec::from_iter(keys.iter().take(SHOWN_KEYS).map(|(key, _)| key.as_str())).join(", ");
        let (first, rest) = record.names.split_at(record.names.len().min(SHOWN_NAMES));
        let place = match summary.bbox {
            Some([west, south, east, north]) if first.is_empty() => {
                format!("near {:.4}, {:.4}", south.midpoint(north), west.midpoint(east))
            }
            _ => {
                Vec::from_iter(first.iter().map(|name| format!("\u{2068}{name}\u{2069}")))
                    .join(", ")
                    + if rest.is_empty() { "" } else { ", …" }
            }
        };
        let marks = [
            (!context.reverted_by.is_empty(), "reverted"),
            (!context.reverts.is_empty(), "reverts"),
            (
                said.is_some_and(|said| said.comment.tag("review_requested") == Some("yes")),
                "review requested",
            ),
            (context.comments_count > Some(0), "discussed"),
        ];
        // A reader shows an entry again only if its time has moved, so each piece of news adds a second.
        let news = said.map_or(0, |said| said.revisions) as usize + context.reverted_by.len();
        let detail = |flag: &crate::format::summary::Flag| {
            format!("{}: {} {}: {}", flag.flag, flag.kind, flag.id, assets::isolated(&flag.detail))
        };
        let shown = Shown {
            id: summary.changeset.unwrap_or(0),
            end,
            user: summary.user.clone().unwrap_or("unknown mapper".into()),
            uid: summary.uid.unwrap_or(0),
            comment: context.comment.unwrap_or_default(),
            place,
            what: assets::counts(summary) + if keys.is_empty() { "" } else { " · " } + &keys,
            words: [rest, &context.hashtags.unwrap_or_default()].concat().join("\n"),
            flags,
            priority: context.priority,
            reasons: if context.priority >= LOOK_FIRST { context.reasons } else { Vec::new() },
            marks: marks
                .iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, mark)| mark.to_string())
                .collect(),
        };
        let details = summary.flags.iter().take(DETAILS).map(detail).collect();
        Row { shown, updated: end.plus(news as i64), details, lists: record.lists.clone() }
    }

    /// Puts it on its lists and off all others, and marks their sheets if that is a change.
    pub fn store(&self, memory: &mut Memory) -> Result<()> {
        let key = Table::Rows.of(self.shown.id);
        if memory.bytes(&key)? == Some(&serde_json::to_vec(self)?) {
            return Ok(());
        }
        Row::remove(memory, self.shown.id)?;
        if !self.lists.is_empty() {
            memory.put(&key, self)?;
        }
        for list in self.lists.iter().map(|name| List::parse(name)) {
            for table in [Table::Members, Table::StaleMembers] {
                memory.mark(&list.key(table).and(list.day(self.shown.end)).and(self.shown.id))?;
            }
        }
        Ok(())
    }

    pub fn remove(memory: &mut Memory, changeset: u32) -> Result<()> {
        let Some(row) = memory.get::<Row>(&Table::Rows.of(changeset))? else { return Ok(()) };
        for list in row.lists.iter().map(|name| List::parse(name)) {
            let key = |table| list.key(table).and(list.day(row.shown.end)).and(changeset);
            memory.delete(&key(Table::Members))?;
            memory.mark(&key(Table::StaleMembers))?;
        }
        memory.delete(&Table::Rows.of(changeset)).map(drop)
    }
}
