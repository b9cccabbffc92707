//! Looks into the database.

use std::path::Path;

use anyhow::{Context, Result};

use super::osmx::Database;
use crate::base::format::osm_xml::push_element;
pub use crate::base::model::Kind;
use crate::base::sys::output::print;

/// What to print.
#[derive(Clone, Copy, Debug)]
pub enum Question {
    /// The size of each table, and the place in the feed.
    Summary,
    /// The last sequence applied.
    Sequence,
    /// The timestamp of that sequence.
    Timestamp,
    /// The feed that the snapshot's header named.
    FeedUrl,
    /// An element, as OSM XML.
    Element(Kind, u64),
}

/// Prints the answer. A value that the database lacks is an empty line.
pub fn run(database: &Path, question: Question) -> Result<()> {
    let opened = Database::open(database)?;
    let snapshot = opened.snapshot()?;
    fn line(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default() + "\n"
    }
    match question {
        Question::Sequence => print(line(snapshot.sequence()?)),
        Question::Timestamp => print(line(snapshot.timestamp()?)),
        Question::FeedUrl => print(line(snapshot.feed_url()?)),
        Question::Summary => {
            let counts = snapshot.counts()?;
            let tables: String =
                counts.iter().map(|(name, rows)| format!("{name}: {rows}\n")).collect();
            let sequence = line(snapshot.sequence()?);
            let timestamp = line(snapshot.timestamp()?);
            print(format!("{tables}seqnum: {sequence}timestamp: {timestamp}"))
        }
        Question::Element(kind, id) => {
            let element = snapshot.elements(kind, &[id])?.pop().with_context(|| {
                format!("{}: has no {}; check the type and id", database.display(), kind.key(id))
            })?;
            let mut text = Vec::new();
            push_element(&mut text, 0, &element);
            print(text)
        }
    }
}
