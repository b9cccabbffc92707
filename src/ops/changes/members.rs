//! How a relation's members changed, apart from those that only followed a split, a join or a
//! replacement.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Kin, Thing, Tie};
use crate::model::{Action, Key};

/// The roles that a member has on each side, sorted.
pub type Roles<'a> = [Vec<&'a str>; 2];

/// Past this many members out of place, finding the fewest that moved would take too long.
const MAX_COMPARED: usize = 2000;

fn roles(relation: &Action) -> BTreeMap<Key, Roles<'_>> {
    let mut all = BTreeMap::<Key, Roles>::new();
    for side in [0, 1] {
        for member in relation.side(side).iter().flat_map(|side| side.element.members()) {
            all.entry(member.key()).or_default()[side].push(member.role());
        }
    }
    all.values_mut().flatten().for_each(|roles| roles.sort_unstable());
    all
}

/// The members that came or went in the same role as the thing that they are a piece of.
pub fn followed(relation: &Action, things: &FxHashMap<Key, Thing>) -> FxHashSet<Key> {
    let roles = roles(relation);
    let follows = |key: &Key, own: &Roles| {
        let Some(thing) = things.get(key) else { return false };
        [0, 1].into_iter().any(|side| {
            let had_role = |kin: &Kin| {
                kin.tie != Tie::Passed
                    && roles.get(&kin.action.key()).is_some_and(|theirs| {
                        own[side].iter().all(|role| theirs[1 - side].contains(role))
                    })
            };
            own[side].len() > own[1 - side].len() && thing.kin(side).iter().any(had_role)
        })
    };
    roles.iter().filter(|(key, own)| follows(key, own)).map(|(key, _)| *key).collect()
}

impl<'a> Thing<'a> {
    /// Those that came, went or have another role.
    pub fn changed_members(&self) -> BTreeMap<Key, Roles<'a>> {
        let mut all = roles(self.action);
        all.retain(|key, [old, new]| old != new && !self.followed.contains(key));
        all
    }

    /// The other members on each side, in order.
    pub fn kept_members(&self) -> [Vec<Key>; 2] {
        let changed = self.changed_members();
        let is_kept = |key: &Key| !changed.contains_key(key) && !self.followed.contains(key);
        [0, 1].map(|side| {
            self.action
                .side(side)
                .iter()
                .flat_map(|side| side.element.children())
                .filter(is_kept)
                .collect()
        })
    }

    /// Of those, the ones that stand elsewhere in the list.
    pub(super) fn reordered_members(&self) -> Vec<Key> {
        let [old, new] = self.kept_members();
        let displaced =
            Vec::from_iter(old.iter().zip(&new).filter(|(a, b)| a != b).map(|(_, key)| *key));
        if displaced.is_empty() || displaced.len() > MAX_COMPARED {
            return displaced;
        }
        let steps = capture_diff_slices(Algorithm::Myers, &old, &new)
            .into_iter()
            .map(|step| step.as_tag_tuple());
        steps
            .filter(|step| step.0 != DiffTag::Equal)
            .flat_map(|step| new[step.2].to_vec())
            .collect()
    }
}
