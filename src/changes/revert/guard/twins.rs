//! Things that the upload would bring back where someone has drawn them again.

use std::collections::BTreeSet;

use anyhow::Result;
use geo::Intersects;
use rustc_hash::FxHashSet;

use super::surroundings::edited_near;
use super::{Harm, Outcome};
use crate::base::geometry::{is_closed, widened};
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Bounds, Element, Key, Kind, Placed};
use crate::base::sys::order::map_of;
use crate::changes::ground::REAL_METRES;
use crate::changes::revert::map::is_same;
use crate::changes::revert::stored::{Age, is_edited_since};
use crate::changes::tags::{have_same_name, is_main_key, main_tag};
use crate::changes::{stretches, successors};

/// Keeps what it has found from one round to the next.
#[derive(Default)]
pub struct Twins {
    searched: FxHashSet<Key>,
    /// What lies near those, and has been edited since.
    near: BTreeSet<Key>,
}

/// The step from what would come back to what there is of it now, if something does come back.
fn comeback(action: &Action) -> Option<Action> {
    let after = action.side(New).filter(|after| !after.element.tags.is_empty())?;
    let from_nothing = || Action::between(Some(after.clone()), None);
    let Some(now) = action.side(Old) else { return from_nothing() };
    let is_line = is_line(&after.element);
    if !is_line && action.key().kind != Kind::Relation && has_left_its_place(now, after) {
        return from_nothing();
    }
    let gains_kind =
        action.tag_changes().iter().any(|(key, [now, _])| now.is_none() && is_main_key(key));
    let gains_ground = || {
        let known = FxHashSet::from_iter(stretches(action.nodes(Old)));
        stretches(action.nodes(New)).any(|stretch| !known.contains(&stretch))
    };
    (gains_kind || is_line && gains_ground())
        .then(|| Action::between(Some(after.clone()), Some(now.clone())))?
}

fn is_line(element: &Element) -> bool {
    element.kind() == Kind::Way && !is_closed(element)
}

fn has_left_its_place(now: &Placed, after: &Placed) -> bool {
    let [now, after] = [now, after].map(|side| Bounds::around(side.locations()));
    now.zip(after)
        .is_some_and(|(now, after)| !widened(now, REAL_METRES).intersects(&widened(after, 0.0)))
}

/// Whether two have one kind, or may be drawings of one thing that differ in its value.
fn are_alike(a: &Element, b: &Element) -> bool {
    let mut kinds = a.tags.iter().filter(|(key, _)| is_main_key(key) || *key == "addr:housenumber");
    let is_shared = |(key, value): (&str, &str)| {
        let may_differ = key == "building" || is_line(a) || have_same_name(a, b);
        b.tags.get(key).is_some_and(|theirs| theirs == value || may_differ)
    };
    kinds.any(is_shared) || main_tag(a).is_none() && have_same_name(a, b)
}

/// Of each of the `actions`' old sides, what may stand for it among their new ones, and whether
/// that has only a part of it.
fn rivals(actions: Vec<Action>) -> Vec<(Key, Key, bool)> {
    let likely = successors::likely(&actions).into_iter().map(|(key, other)| (key, other, false));
    let certain = successors::find(actions).into_iter().flat_map(|(key, successors)| {
        let kin = successors.all.into_iter().filter(|successor| successor.tie.is_some());
        kin.map(move |successor| (key, successor.key, successors.is_mostly_lost))
    });
    certain.chain(likely).collect()
}

impl Twins {
    pub(super) fn find(&mut self, outcome: &Outcome) -> Result<Vec<Harm>> {
        let Outcome { changes, map, knowledge } = outcome;
        let mut actions = Vec::from_iter(changes.edits.actions.iter().filter_map(comeback));
        let Some(since) = actions.iter().map(|action| knowledge.since(action.key())).min() else {
            return Ok(Vec::new());
        };
        let sides = actions.iter().filter_map(|action| action.old.clone());
        let things = map_of(sides.map(|thing| (thing.element.key(), thing)));
        let unsearched = things.iter().filter(|(key, _)| self.searched.insert(**key));
        let unsearched = Vec::from_iter(unsearched.map(|(_, thing)| thing));
        self.near.extend(edited_near(&unsearched, since, map.stored)?);
        let mut others = Vec::new();
        for key in self.near.iter().filter(|key| !things.contains_key(key)) {
            others.extend(map.get(*key)?);
        }
        for other in map.place_all(others)? {
            let before = knowledge.before(other.element.key());
            if !is_same(before.map(|before| &before.element), Some(&other.element)) {
                actions.extend(Action::between(before.cloned(), Some(other)));
            }
        }
        let mut harms = outcome.back_twice()?;
        for (key, other, is_part) in rivals(actions) {
            if let Some((thing, twin)) = things.get(&key).zip(map.get(other)?)
                && !things.contains_key(&other)
                && outcome.is_later(&twin, &thing.element)?
            {
                let part = if is_part { "a part of " } else { "" };
                let why = format!("{other} has taken the place of {part}{key}");
                harms.push(Harm { key, why });
            }
        }
        Ok(harms)
    }
}

impl Outcome<'_> {
    /// An older one may have been there beside the thing. It counts only if it has its very stretches,
    /// or is an area with a point's name, or the reverse.
    fn is_later(&self, twin: &Element, thing: &Element) -> Result<bool> {
        let since = self.knowledge.since(thing.key());
        let own = FxHashSet::from_iter(stretches(thing.nodes()));
        let is_double = match is_line(thing) {
            true => stretches(twin.nodes()).any(|stretch| own.contains(&stretch)),
            false => have_same_name(twin, thing) && twin.kind() != thing.kind(),
        };
        let is_only_moved = self.changes.edits.get(thing.key()).is_some_and(|action| {
            !is_line(thing) && action.old.is_some() && action.tag_changes().is_empty()
        });
        Ok(is_edited_since(twin, since)
            && are_alike(thing, twin)
            && (is_double && !is_only_moved
                || self.map.stored.age(twin.key(), since)? != Age::Older))
    }

    /// A thing that was deleted, drawn again and deleted again comes back only as it was first.
    fn back_twice(&self) -> Result<Vec<Harm>> {
        let restored = self.changes.edits.actions.iter().filter(|action| action.old.is_none());
        let former = |action| Some((self.knowledge.before(Action::key(action))?, &action.new));
        let mut rest = map_of(restored.filter_map(former).map(|it| (it.0.element.key(), it)));
        rest.retain(|_, (before, _)| !before.element.tags.is_empty());
        let mut harms = Vec::new();
        while let Some(since) = rest.keys().map(|key| self.knowledge.since(*key)).min() {
            let is_first = |_: &Key, it: &mut (&Placed, _)| !is_edited_since(&it.0.element, since);
            let first = map_of(rest.extract_if(.., is_first));
            if first.is_empty() || rest.is_empty() {
                break;
            }
            let old = first.values().filter_map(|it| Action::between(Some(it.1.clone()), None));
            let new = rest.values().filter_map(|it| Action::between(None, Some(it.1.clone())));
            for (key, other, _) in rivals(old.chain(new).collect()) {
                if let Some((thing, twin)) = first.get(&key).zip(rest.get(&other))
                    && self.is_later(&twin.0.element, &thing.0.element)?
                {
                    harms.push(Harm { key: other, why: format!("{key} comes back in its place") });
                }
            }
        }
        Ok(harms)
    }
}
