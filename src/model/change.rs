//! What differs between the two sides of an action.

use std::collections::BTreeMap;

use super::{Action, Placed};

/// A key's value before and after; None where the side lacks it.
pub type TagChanges<'a> = BTreeMap<&'a str, [Option<&'a str>; 2]>;

impl Action {
    pub fn tag_changes(&self) -> TagChanges<'_> {
        let mut changes = TagChanges::new();
        let is_same =
            self.old.as_ref().is_some_and(|old| old.element.tags == self.new.element.tags);
        if is_same || self.has_hidden_side() {
            return changes;
        }
        for (index, side) in <[_; 2]>::from(self.sides()).into_iter().enumerate() {
            for (key, value) in side.iter().flat_map(|side| side.element.tags.iter()) {
                changes.entry(key).or_default()[index] = Some(value);
            }
        }
        changes.retain(|_, [old, new]| old != new);
        changes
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
        let lists = |side: Option<&'_ Placed>| {
            side.map_or_else(Default::default, |side| {
                (side.element.nodes().to_vec(), side.element.members().to_vec())
            })
        };
        lists(old) != lists(new)
    }
}
