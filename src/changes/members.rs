//! How a relation's members changed, apart from those that only followed a split, a join or a
//! replacement.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Kin, Thing, Tie};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Key, Member};

/// The roles that a member has on each side, sorted.
pub type Roles<'a> = [Vec<&'a str>; 2];

/// Past this many members out of place, finding the fewest that moved would take too long.
const MAX_COMPARED: usize = 2000;

fn members(relation: &Action, side: Side) -> &[Member] {
    relation.side(side).map_or(&[], |side| side.element.members())
}

/// The members of which one side has more in some role. Most of a large relation's are not.
fn unequal_members(relation: &Action) -> FxHashSet<Key> {
    let [old, new] = Side::BOTH.map(|side| members(relation, side));
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let old = &old[head..];
    let new = &new[head..];
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let mut balances = FxHashMap::<&Member, isize>::default();
    balances.reserve(old.len().max(new.len()) - tail);
    for (side, step) in [(old, -1), (new, 1)] {
        side[..side.len() - tail].iter().for_each(|it| *balances.entry(it).or_default() += step);
    }
    balances.into_iter().filter(|(_, balance)| *balance != 0).map(|(it, _)| it.key()).collect()
}

fn roles(relation: &Action, is_wanted: impl Fn(Key) -> bool) -> BTreeMap<Key, Roles<'_>> {
    let mut all = BTreeMap::<Key, Roles>::new();
    for side in Side::BOTH {
        for member in members(relation, side).iter().filter(|member| is_wanted(member.key())) {
            all.entry(member.key()).or_default()[side].push(member.role());
        }
    }
    all.values_mut().flatten().for_each(|roles| roles.sort_unstable());
    all
}

/// The members that came or went in the same role as the thing that they are a piece of.
pub fn followed(relation: &Action, things: &FxHashMap<Key, Thing>) -> FxHashSet<Key> {
    let unequal = unequal_members(relation);
    let changed = unequal.iter().filter_map(|key| things.get(key));
    let kin = changed.flat_map(|thing| thing.kin(Old).iter().chain(thing.kin(New)));
    let kin = FxHashSet::from_iter(kin.map(|kin| kin.action.key()));
    let roles = roles(relation, |key| unequal.contains(&key) || kin.contains(&key));
    let follows = |key: &Key, own: &Roles| {
        let Some(thing) = things.get(key) else { return false };
        Side::BOTH.into_iter().any(|side| {
            let had_role = |kin: &Kin| {
                kin.tie != Tie::Passed
                    && roles.get(&kin.action.key()).is_some_and(|theirs| {
                        own[side].iter().all(|role| theirs[side.other()].contains(role))
                    })
            };
            own[side].len() > own[side.other()].len() && thing.kin(side).iter().any(had_role)
        })
    };
    roles.iter().filter(|(key, own)| follows(key, own)).map(|(key, _)| *key).collect()
}

impl<'a> Thing<'a> {
    /// Those that came, went or have another role.
    pub fn changed_members(&self) -> BTreeMap<Key, Roles<'a>> {
        let unequal = unequal_members(self.action);
        roles(self.action, |key| unequal.contains(&key) && !self.followed.contains(&key))
    }

    /// The other members on each side, in order.
    pub fn kept_members(&self) -> [Vec<Key>; 2] {
        self.kept_places().map(|side| side.into_iter().map(|(_, key)| key).collect())
    }

    /// The same, each with its index among all members.
    fn kept_places(&self) -> [Vec<(usize, Key)>; 2] {
        let changed = self.changed_members();
        let is_kept = |key: &Key| !changed.contains_key(key) && !self.followed.contains(key);
        Side::BOTH.map(|side| {
            let all = self.action.side(side).into_iter().flat_map(|side| side.element.children());
            all.enumerate().filter(|(_, key)| is_kept(key)).collect()
        })
    }

    /// Of those, the fewest whose moves give the new order: each with its index before and after.
    pub fn moved_members(&self) -> Vec<(Key, [usize; 2])> {
        let places = self.kept_places();
        let [old, new] =
            places.each_ref().map(|side| Vec::from_iter(side.iter().map(|(_, key)| *key)));
        let [mut left, arrived] = out_of_place(&old, &new);
        // A member may be listed twice, and then its first move is from its first place.
        left.reverse();
        let mut origins = FxHashMap::<Key, Vec<usize>>::default();
        left.into_iter().for_each(|at| origins.entry(old[at]).or_default().push(places[Old][at].0));
        let with_origin = |at: usize| {
            let (index, key) = places[New][at];
            Some((key, [origins.get_mut(&key)?.pop()?, index]))
        };
        arrived.into_iter().filter_map(with_origin).collect()
    }

    pub(super) fn reordered_members(&self) -> Vec<Key> {
        self.moved_members().into_iter().map(|(key, _)| key).collect()
    }
}

/// For two orders of the same members: the indexes in each of those that moved.
fn out_of_place(old: &[Key], new: &[Key]) -> [Vec<usize>; 2] {
    let displaced = Vec::from_iter((0..old.len().min(new.len())).filter(|&at| old[at] != new[at]));
    if displaced.is_empty() || displaced.len() > MAX_COMPARED {
        return [displaced.clone(), displaced];
    }
    let mut moved = [Vec::new(), Vec::new()];
    for step in capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, left, arrived) = step.as_tag_tuple();
        if tag != DiffTag::Equal {
            moved[Old].extend(left);
            moved[New].extend(arrived);
        }
    }
    moved
}
