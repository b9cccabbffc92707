//! Says what a revert will undo and what it leaves.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::Steps;
use super::plan::Plan;
use crate::format::svg::shorten;
use crate::ops::changes::words::{counted, title};
use crate::ops::changes::{Changes, Changeset};
use crate::sys::log::note;

/// More changes of one outcome are only counted. Every conflict is named.
const MAX_NAMED: usize = 10;
/// The API's limit for a tag's value.
const MAX_COMMENT_CHARACTERS: usize = 255;
const OUTCOMES: [&str; 4] = ["undone already", "undone", "partly undone", "left alone"];

#[derive(Default)]
pub struct Report {
    /// The changes, by `OUTCOMES`.
    changes: [Vec<String>; 4],
    has_conflicts: bool,
    /// Those of which something is undone, and their mappers.
    changesets: BTreeSet<u32>,
    users: BTreeSet<String>,
}

impl Report {
    pub fn add(&mut self, changeset: &Changeset, changes: &Changes, plan: &Plan) {
        for (key, why) in
            plan.conflicts.iter().flat_map(|(key, all)| all.iter().map(move |why| (key, why)))
        {
            note!("conflict: {key}: {why}");
            self.has_conflicts = true;
        }
        for change in &changes.all {
            let is_undone = change.objects().any(|object| plan.steps.contains_key(&object.key()));
            let is_left = change.objects().any(|object| plan.leaves(object));
            let outcome = if is_left { 3 - usize::from(is_undone) } else { usize::from(is_undone) };
            self.changes[outcome].push(format!(
                "{} ({})",
                title(change.things[0].action),
                change.deeds()
            ));
        }
        if !plan.steps.is_empty() {
            self.changesets.insert(changeset.id());
            self.users.extend(changeset.user().map(String::from));
        }
    }

    /// Fails if conflicts have left nothing to undo.
    pub fn say(&self, edits: &Steps) -> Result<()> {
        for (outcome, changes) in
            OUTCOMES.iter().zip(&self.changes).filter(|(_, changes)| !changes.is_empty())
        {
            let (named, rest) = changes.split_at(changes.len().min(MAX_NAMED));
            let more =
                if rest.is_empty() { String::new() } else { format!("; and {} more", rest.len()) };
            note!("{outcome}: {}{more}", named.join("; "));
        }
        ensure!(
            !edits.is_empty() || !self.has_conflicts,
            "the conflicts leave nothing to undo; mend those objects by hand in an editor"
        );
        let [_, undone, partly, left] = self.changes.each_ref().map(Vec::len);
        match edits.len() {
            0 => note!("all of it is undone already, so there is nothing to upload"),
            count => note!(
                "an upload of {} undoes {} whole and {partly} in part, and leaves {left} alone",
                counted(count, "edit"),
                counted(undone, "change")
            ),
        }
        Ok(())
    }

    pub fn comment(&self) -> String {
        let ids = Vec::from_iter(self.changesets.iter().map(u32::to_string));
        let users = Vec::from_iter(self.users.iter().map(String::as_str)).join(", ");
        let by = if users.is_empty() { users } else { format!(" by {}", shorten(&users, 60)) };
        let extent = if self.has_conflicts { "Partly revert" } else { "Revert" };
        let text = match &ids[..] {
            [only] => format!("{extent} changeset {only}{by}"),
            _ => format!("{extent} {} changesets{by}: {}", ids.len(), ids.join(", ")),
        };
        shorten(&text, MAX_COMMENT_CHARACTERS)
    }
}
