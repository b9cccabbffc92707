//! Says what a revert will undo and what it leaves.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::plan::Plan;
use super::{Only, Steps};
use crate::base::format::svg::shorten;
use crate::base::model::{Action, Key};
use crate::base::sys::log::note;
use crate::changes::words::{counted, listed, title};
use crate::changes::{Changes, Changeset};

/// More changes of one outcome are only counted. Every conflict is named.
const MAX_NAMED: usize = 10;
/// The API's limit for a tag's value.
const MAX_COMMENT_CHARACTERS: usize = 255;
const OUTCOMES: [&str; 4] = ["undone already", "undone", "partly undone", "left alone"];

#[derive(Default)]
pub struct Report {
    /// The changes, by `OUTCOMES`.
    changes: [Vec<String>; 4],
    conflicts: Vec<String>,
    /// Only some tags or the geometry are to go back.
    is_narrowed: bool,
    /// Those of which something is undone, and their mappers.
    changesets: BTreeSet<u32>,
    users: BTreeSet<String>,
}

impl Report {
    pub fn new(only: &Only) -> Report {
        Report { is_narrowed: !only.is_all(), ..Report::default() }
    }

    pub fn add(&mut self, changeset: &Changeset, changes: &Changes, plan: &Plan) {
        for (key, all) in &plan.conflicts {
            self.conflicts.extend(all.iter().map(|why| format!("{key}: {why}")));
        }
        for change in &changes.all {
            // The nodes of a way that came or went may be another way's too.
            let has_lasted = change.things.iter().any(|thing| thing.action.has_both_sides());
            let things = change.things.iter().map(|thing| thing.action);
            let keys = things.chain(change.objects().filter(|_| has_lasted)).map(Action::key);
            let keys = Vec::from_iter(keys);
            if !keys.iter().any(|key| plan.is_about(*key)) {
                continue;
            }
            let pieces = keys.iter().filter_map(|key| plan.followed.get(key)).flatten();
            let pieces = BTreeSet::from_iter(pieces.copied());
            let is_left = change.objects().any(|object| plan.leaves(object));
            let has_step = |key: Key| plan.steps.contains_key(&key);
            let is_undone = !pieces.is_empty() || keys.iter().copied().any(has_step);
            let outcome = if is_left { 3 - usize::from(is_undone) } else { usize::from(is_undone) };
            let mut text = title(change.things[0].action);
            if !self.is_narrowed {
                text += &format!(" ({})", change.did_in_words());
            }
            if !pieces.is_empty() {
                text += &format!(", also on {}", listed(pieces.into_iter()));
            }
            self.changes[outcome].push(text);
        }
        if !plan.steps.is_empty() {
            self.changesets.insert(changeset.id());
            self.users.extend(changeset.user().map(String::from));
        }
    }

    /// Fails if conflicts have left nothing to undo.
    pub fn say(&self, edits: &Steps) -> Result<()> {
        let mut said = BTreeSet::new();
        for conflict in self.conflicts.iter().filter(|conflict| said.insert(*conflict)) {
            note!("conflict: {conflict}");
        }
        for (outcome, changes) in
            OUTCOMES.iter().zip(&self.changes).filter(|(_, changes)| !changes.is_empty())
        {
            let (named, rest) = changes.split_at(changes.len().min(MAX_NAMED));
            let more =
                if rest.is_empty() { String::new() } else { format!("; and {} more", rest.len()) };
            note!("{outcome}: {}{more}", named.join("; "));
        }
        ensure!(
            !edits.is_empty() || self.conflicts.is_empty(),
            "the conflicts leave nothing to undo; mend those objects by hand in an editor"
        );
        ensure!(
            !self.is_narrowed || !edits.is_empty() || self.changes.iter().any(|it| !it.is_empty()),
            "no object was edited in that way, so there is nothing to undo; adiff-show tells what changed"
        );
        let [_, undone, partly, left] = self.changes.each_ref().map(Vec::len);
        match edits.len() {
            0 if self.is_narrowed => note!("that is undone already, so there is nothing to upload"),
            0 => note!("all of it is undone already, so there is nothing to upload"),
            count => note!(
                "an upload of {} undoes {}{} whole and {partly} in part, and leaves {left} alone",
                counted(count, "edit"),
                if self.is_narrowed { "what was asked for of " } else { "" },
                counted(undone, "change")
            ),
        }
        Ok(())
    }

    pub fn comment(&self) -> String {
        let ids = Vec::from_iter(self.changesets.iter().map(u32::to_string));
        let users = Vec::from_iter(self.users.iter().map(String::as_str)).join(", ");
        let by = if users.is_empty() { users } else { format!(" by {}", shorten(&users, 60)) };
        let is_whole = self.conflicts.is_empty() && !self.is_narrowed;
        let extent = if is_whole { "Revert" } else { "Partly revert" };
        let text = match &ids[..] {
            [only] => format!("{extent} changeset {only}{by}"),
            _ => format!("{extent} {} changesets{by}: {}", ids.len(), ids.join(", ")),
        };
        shorten(&text, MAX_COMMENT_CHARACTERS)
    }
}
