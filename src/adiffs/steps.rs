//! Several actions on one element, which may come in any order, and what they add up to.

use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, History, Start, Time, Versions};
use crate::base::sys::order::Order;

/// Orders actions whose versions are the same: a time, and a sequence of the feed.
pub type Moment = (Option<Time>, Option<u64>);

/// A version, of which zero is unknown, and its moment.
type End = (u32, Moment);

/// All but the sides themselves.
pub struct Steps {
    each: Vec<Step>,
    /// Before the first, and after the last.
    ends: [End; 2],
    /// How many versions they account for, unless that cannot be known.
    count: Option<u32>,
}

struct Step {
    ends: [End; 2],
    versions: Versions,
    history: History,
    /// The changeset that wrote its new side, or zero for a parent.
    editor: u32,
}

impl Steps {
    pub fn of(action: &Action, moment: Moment) -> Steps {
        let versions @ Versions { old, new, visible } = action.versions();
        // A creation may stand for several versions, and a deletion may repeat the last or have none.
        let before = old.unwrap_or(new.saturating_sub(1));
        let after = new.max(before + u32::from(old > Some(0) && !visible));
        let ends = [(before, moment), (after, moment)];
        let editor = if action.is_edit() { action.new.element.author.changeset } else { 0 };
        Steps {
            each: vec![Step { ends, versions, history: action.history.clone(), editor }],
            ends,
            count: (after != 0 && old != Some(0)).then_some(after - before),
        }
    }

    /// Returns whether the other's old side is now the first, and whether its new side is the last.
    pub fn join(&mut self, other: Steps) -> [bool; 2] {
        let has_versions = self.count.and(other.count).is_some();
        let order = |(version, moment): End| (has_versions.then_some(version), moment);
        let takes = [
            order(other.ends[Old]) < order(self.ends[Old]),
            order(other.ends[New]) >= order(self.ends[New]),
        ];
        self.ends =
            Side::BOTH.map(|side| if takes[side] { other.ends[side] } else { self.ends[side] });
        self.count = self.count.zip(other.count).map(|(ours, theirs)| ours.saturating_add(theirs));
        self.each.extend(other.each);
        takes
    }

    pub fn is_single(&self) -> bool {
        self.each.len() == 1
    }

    /// Whether versions are missing between two.
    pub fn has_gap(&self) -> bool {
        self.count.is_some_and(|count| count < self.ends[New].0.saturating_sub(self.ends[Old].0))
    }

    /// Takes them for the actions of `changeset`, so that a side which another wrote lies between.
    pub fn credit_to(&mut self, changeset: u32) {
        for Step { versions, history, editor, .. } in &mut self.each {
            if ![0, changeset].contains(editor) && history.between.is_empty() {
                history.between.push(versions.new..=versions.new);
            }
        }
    }

    /// Of several changesets, what one of the steps shows does not lie between. And only a
    /// changeset's adiff says what it created.
    pub fn history(&mut self, is_one_changeset: bool) -> History {
        self.each.order_by_key(|step| step.ends);
        let mut all = History::default();
        let mut so_far = None::<Versions>;
        for Step { versions: next, history, .. } in &self.each {
            match so_far {
                Some(so_far) => all.extend(so_far, *next, history),
                None => all = history.clone(),
            }
            so_far = Some(Versions { old: so_far.map_or(next.old, |so_far| so_far.old), ..*next });
        }
        if !is_one_changeset {
            let is_shown = |version: u32| self.each.iter().any(|step| step.shows(version));
            all.between.retain(|range| !range.clone().all(is_shown));
            let says_created = |step: &Step| step.history.start == Start::Created;
            if all.start == Start::Created && !self.each.iter().any(says_created) {
                all.start = Start::Unsaid;
            }
        }
        all
    }
}

impl Step {
    fn shows(&self, version: u32) -> bool {
        (self.versions.old.unwrap_or(0)..self.versions.new).contains(&version.saturating_sub(1))
            && !self.history.between.iter().any(|range| range.contains(&version))
    }
}
