//! Puts the edits into groups (rule 3 of `docs/adiff.md`).

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::credits::Credits;
use super::timeline::Timeline;
use super::{By, Options};
use crate::base::format::adiff::{Label, Partial};
use crate::base::format::id_list::read_ids;
use crate::base::model::Time;

pub struct Groups {
    /// The group of the edit at each position; None for one that is left out.
    pub of_edits: Vec<Option<u32>>,
    /// What the actions of each group are labelled with.
    pub labels: BTreeMap<u32, Label>,
    /// The time of each changeset's newest edit.
    pub newest: BTreeMap<u32, Time>,
    /// The changesets with edits in the file that no group shows.
    pub partial: Vec<Partial>,
}

impl Groups {
    /// `closed_by` is a time such that a changeset with no later edit cannot be in this file.
    pub fn new(timeline: &Timeline, options: &Options, closed_by: Option<Time>) -> Result<Groups> {
        let credits = Credits::new(timeline, closed_by);
        let mut newest = BTreeMap::<u32, Time>::new();
        for ((_, edit), &changeset) in timeline.edits().zip(&credits.changesets) {
            if changeset != 0 {
                let time = newest.entry(changeset).or_default();
                *time = edit.author.timestamp.max(*time);
            }
        }
        let mut partial = &credits.closed | &timeline.skipped_changesets;
        partial.remove(&0);
        let mut wanted: FxHashSet<u32> = newest.keys().chain(&partial).copied().collect();
        if let Some(list) = &options.only_changesets {
            let listed = read_ids(list)?;
            wanted.retain(|changeset| listed.binary_search(changeset).is_ok());
        }

        let mut of_edits = Vec::new();
        let mut labels = BTreeMap::new();
        let mut step = 0;
        let mut step_changeset = None;
        let mut step_keys = FxHashSet::default();
        for ((_, edit), &changeset) in timeline.edits().zip(&credits.changesets) {
            let named = (changeset != 0).then_some(changeset);
            let group = match options.by {
                By::File => Some((0, Label::default())),
                By::Changeset => wanted
                    .contains(&changeset)
                    .then_some((changeset, Label { changeset: named, step: None })),
                By::Version => {
                    if step_changeset.replace(changeset) != Some(changeset)
                        || !step_keys.insert(edit.key())
                    {
                        step += 1;
                        step_keys = FxHashSet::from_iter([edit.key()]);
                    }
                    Some((step, Label { changeset: named, step: Some(step) }))
                }
            };
            labels.extend(group);
            of_edits.push(group.map(|(group, _)| group));
        }
        partial.retain(|changeset| wanted.contains(changeset));
        let describe = |changeset| Partial { changeset, late: credits.closed.contains(&changeset) };
        Ok(Groups {
            of_edits,
            labels,
            newest,
            partial: partial.into_iter().map(describe).collect(),
        })
    }
}
