//! How much of a changeset a copy of its adiff has.

use serde::{Deserialize, Serialize};

use super::{Action, Start, Time, Versions};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// The versions that it accounts for.
    pub edits: u32,
    /// So many of those may be older than the changeset, if it restored their elements.
    pub doubtful: u32,
    /// Our own adiffs leave out edits that cancel, and say up to when they have all others.
    pub merged_until: Option<Time>,
}

impl Tally {
    pub fn add(&mut self, action: &Action, changeset: u32) {
        if !action.is_edit() {
            return;
        }
        let Versions { old, new, .. } = action.versions();
        let is_unknown = action.history.start == Start::Unknown;
        let starts_here = action.is_creation() || is_unknown;
        let before = old.unwrap_or(if starts_here { 0 } else { new.saturating_sub(1) });
        let is_own = [0, changeset].contains(&action.new.element.author.changeset);
        let between = action.history.between.iter().map(|range| range.clone().count() as u32);
        let others = between.fold(0, u32::saturating_add).max((!is_own).into());
        let edits = new.saturating_sub(before).max(1).saturating_sub(others);
        self.edits = self.edits.saturating_add(edits);
        if is_unknown && action.new.element.visible {
            self.doubtful = self.doubtful.saturating_add(edits.saturating_sub(1));
        }
    }

    /// Whether it surely has as many edits as the changeset feed has `counted`.
    pub fn covers(&self, counted: u32) -> bool {
        self.edits - self.doubtful >= counted
    }

    /// Whether it lacks something that the `other` copy has, as an older one from a cache does.
    pub fn is_less_than(&self, other: &Tally) -> bool {
        match (self.merged_until, other.merged_until) {
            (Some(ours), Some(theirs)) if ours != theirs => ours < theirs,
            _ => self.edits < other.edits,
        }
    }
}
