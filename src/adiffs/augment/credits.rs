//! Which changeset really made each edit (rule 7 of `docs/adiff.md`).
//!
//! A diff that is derived from two extracts copies each element's metadata, which is not always
//! that of the change.

use std::collections::BTreeSet;

use super::timeline::Timeline;
use crate::base::model::{Element, Time};

pub struct Credits {
    /// For the edit at each position; 0 where it is unknown.
    pub changesets: Vec<u32>,
    /// Those that only an entering element names.
    pub closed: BTreeSet<u32>,
}

impl Credits {
    pub fn new(timeline: &Timeline, closed_by: Option<Time>) -> Credits {
        let is_old = |edit: &Element| {
            edit.author.timestamp.known().is_some_and(|time| Some(time) < closed_by)
        };
        // One recent edit shows that a changeset is open, whatever the times of its others.
        let recent = timeline.edits().filter(|(_, edit)| !is_old(edit));
        let open: BTreeSet<u32> = recent.map(|(_, edit)| edit.author.changeset).collect();
        let mut closed = BTreeSet::new();
        let credit = |(position, edit): (_, &Element)| {
            let changeset = edit.author.changeset;
            match timeline.at(edit.key(), position).0 {
                Some(previous) if previous.version == edit.version => 0,
                None if !open.contains(&changeset) => {
                    closed.insert(changeset);
                    0
                }
                _ => changeset,
            }
        };
        Credits { changesets: timeline.edits().map(credit).collect(), closed }
    }
}
