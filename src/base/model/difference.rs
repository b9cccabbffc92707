//! What differs between the two sides of an action.

use std::collections::BTreeMap;

use super::Side::{New, Old};
use super::{Action, Member, Placed};

/// A key's value before and after; None where the side lacks it.
pub type TagChanges<'a> = BTreeMap<&'a str, [Option<&'a str>; 2]>;

/// The sides may be of different elements.
pub fn tag_changes<'a>(old: Option<&'a Placed>, new: Option<&'a Placed>) -> TagChanges<'a> {
    let mut changes = TagChanges::new();
    if old.zip(new).is_some_and(|(old, new)| old.element.tags == new.element.tags) {
        return changes;
    }
    for (index, side) in [old, new].into_iter().enumerate() {
        for (key, value) in side.iter().flat_map(|side| side.element.tags.iter()) {
            changes.entry(key).or_default()[index] = Some(value);
        }
    }
    changes.retain(|_, [old, new]| old != new);
    changes
}

impl Action {
    pub fn tag_changes(&self) -> TagChanges<'_> {
        if self.has_hidden_side() {
            TagChanges::new()
        } else {
            tag_changes(self.side(Old), self.side(New))
        }
    }

    pub fn geometry_changed(&self) -> bool {
        fn locations(side: Option<&Placed>) -> impl Iterator<Item = super::Location> {
            side.into_iter().flat_map(Placed::locations)
        }
        let (old, new) = self.sides();
        !locations(old).eq(locations(new))
    }

    /// Whether a way's node list or a relation's members and roles differ.
    pub fn members_changed(&self) -> bool {
        let (old, new) = self.sides();
        fn members(side: Option<&Placed>) -> impl Iterator<Item = &Member> {
            side.into_iter().flat_map(|side| side.element.members())
        }
        !self.nodes(Old).iter().eq(self.nodes(New)) || !members(old).eq(members(new))
    }
}
