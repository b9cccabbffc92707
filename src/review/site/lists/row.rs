//! What the lists and feeds say of a changeset.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::base::format::summary::{State, Summary};
use crate::base::geometry::middle_and_size;
use crate::base::sys::order::Order;
use crate::review::memory::StoredComment;
use crate::review::memory::listed::{Row, Shown};
use crate::review::memory::records::{Deleted, Record};
use crate::review::priority::LOOK_FIRST;
use crate::review::site::assets;
use crate::review::site::digest::Digest;

const SHOWN_NAMES: usize = 3;
const SHOWN_KEYS: usize = 3;
const DETAILS: usize = 5;

impl Row {
    /// What only the adiff can tell comes from its `digest`, or else from the row `before`.
    pub fn new(
        summary: &Summary,
        record: &Record,
        said: Option<&StoredComment>,
        digest: Option<&Digest>,
        before: Option<Row>,
    ) -> Row {
        let is_new = before.is_none();
        let before = before.unwrap_or_default();
        let context = summary.context.clone().unwrap_or_default();
        let end = summary.end.unwrap_or_default();
        let mut flags = BTreeMap::new();
        summary.flags.iter().for_each(|flag| *flags.entry(flag.flag.clone()).or_default() += 1);
        let (place, words) = digest.map_or_else(
            || (before.shown.place.clone(), before.shown.words.clone()),
            |digest| place_and_words(&digest.names, summary.bbox),
        );
        let mut matches = digest.map_or(&before.matches, |digest| &digest.matches).clone();
        matches.retain(|list, _| record.lists.contains(list));
        // A deletion may as well be harm, so it is not called undoing.
        let taken_back = context.state.filter(|_| record.deleted.is_none());
        let is_undone = taken_back == Some(State::Undone);
        let marks = [
            (context.missing_edits.is_some(), "incomplete"),
            (is_undone, State::Undone.words()),
            (taken_back == Some(State::PartlyUndone), State::PartlyUndone.words()),
            (record.deleted.is_some(), record.deleted.map_or("", Deleted::words)),
            (!context.mended_by.is_empty(), "mended"),
            (is_undone && !context.reverted_by.is_empty(), "reverted"),
            (context.reverts.len() > record.deletes.len(), "reverts"),
            (!record.deletes.is_empty(), "deletes"),
            (
                said.is_some_and(|said| said.comment.tag("review_requested") == Some("yes")),
                "review requested",
            ),
            (context.comments_count > Some(0), "discussed"),
        ];
        let detail = |flag: &crate::base::format::summary::Flag| {
            format!("{}: {} {}: {}", flag.flag, flag.kind, flag.id, assets::isolated(&flag.detail))
        };
        let what = match digest.and_then(|digest| digest.body.as_ref()) {
            _ if record.is_missing => assets::missing(&context).into(),
            Some(body) => body.headline.clone(),
            None if summary.what.is_empty() => counts_and_keys(summary),
            None => before.shown.what.clone(),
        };
        let priority = context.rank();
        let shown = Shown {
            id: summary.changeset.unwrap_or(0),
            end,
            size: assets::size(summary),
            user: summary.user.clone().unwrap_or("unknown mapper".into()),
            uid: summary.uid.unwrap_or(0),
            comment: context.comment.unwrap_or_default(),
            place,
            what,
            keys: Some(summary.keys.keys().cloned().collect()),
            words,
            hashtags: context.hashtags.unwrap_or_default().join(" "),
            matched: String::new(),
            flags,
            priority,
            reasons: if priority >= LOOK_FIRST { context.reasons } else { Vec::new() },
            marks: marks
                .iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, mark)| mark.to_string())
                .collect(),
            state: context.state.filter(|_| record.deleted.is_some()),
            is_missing: record.is_missing,
        };
        let details = summary.flags.iter().take(DETAILS).map(detail).collect();
        // A reader shows an entry again only if its time has moved. A comment has no time of its own.
        let revisions = said.map_or(0, |said| said.revisions);
        let updated = end.max(record.undone_at.unwrap_or_default()).plus(revisions.into());
        let is_news = !is_new && shown.news() != before.shown.news();
        let updated = updated.max(before.updated.plus(is_news.into()));
        Row { shown, updated, details, lists: record.lists.clone(), matches }
    }
}

impl Shown {
    /// Not `what`, or a release that words it otherwise would make news of every entry.
    fn news(&self) -> impl PartialEq {
        (self.end, &self.size, self.is_missing, &self.comment, &self.flags, &self.marks)
    }
}

fn counts_and_keys(summary: &Summary) -> String {
    let mut keys = Vec::from_iter(&summary.keys);
    keys.order_by_key(|(_, count)| Reverse(**count));
    let keys = Vec::from_iter(keys.iter().take(SHOWN_KEYS).map(|(key, _)| key.as_str())).join(", ");
    assets::counts(summary) + if keys.is_empty() { "" } else { " · " } + &keys
}

fn place_and_words(names: &[String], bbox: Option<[f64; 4]>) -> (String, String) {
    let (first, rest) = names.split_at(names.len().min(SHOWN_NAMES));
    let place = match bbox.map(middle_and_size) {
        Some(([lon, lat], _)) if first.is_empty() => format!("near {lat:.4}, {lon:.4}"),
        _ => {
            let first = Vec::from_iter(first.iter().map(|name| format!("\u{2068}{name}\u{2069}")));
            first.join(", ") + if rest.is_empty() { "" } else { ", …" }
        }
    };
    (place, rest.join("\n"))
}
