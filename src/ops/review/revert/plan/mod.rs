//! Finds the steps that undo one changeset. Each object is first merged on its own. Then steps are
//! taken back until the rest undo whole changes, and break none of the API's rules.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::knowledge::Knowledge;
use super::map::{Map, is_same};
use super::{Step, Steps, order, three_way};
use crate::geometry::Zone;
use crate::model::{Action, Element, Key, Kind};
use crate::ops::changes::tags::is_bare;
use crate::ops::changes::{Change, Changes, Changeset, Did, Stretch, stretches};

pub struct Plan<'a> {
    pub steps: Steps,
    /// Why something of an object stays.
    pub conflicts: BTreeMap<Key, Vec<String>>,
    /// The objects whose existence, position, nodes or members stay.
    kept_shapes: BTreeSet<Key>,
    changes: &'a Changes<'a>,
}

impl<'a> Plan<'a> {
    pub fn new(
        changeset: &Changeset,
        changes: &'a Changes<'a>,
        map: &Map,
        knowledge: &Knowledge,
    ) -> Result<Plan<'a>> {
        let (steps, conflicts, kept_shapes) = Default::default();
        let mut plan = Plan { steps, conflicts, kept_shapes, changes };
        for action in changeset.actions.iter().filter(|action| action.is_edit()) {
            plan.merge(action, map, knowledge)?;
        }
        if let Some(zone) = &knowledge.zone {
            plan.keep_to_the_area(zone);
        }
        // Each step that is taken back may undermine another.
        loop {
            let before = (plan.steps.len(), plan.kept_shapes.len());
            plan.keep_changes_whole();
            plan.keep_to_what_exists(map)?;
            plan.keep_what_is_used(map)?;
            plan.keep_each_stretch();
            for key in order::of(&plan.steps).1 {
                plan.keep_shape(
                    key,
                    Some("is in a circle of relations, which one upload cannot undo".into()),
                );
            }
            if before == (plan.steps.len(), plan.kept_shapes.len()) {
                break;
            }
        }
        plan.settle_nodes(map, knowledge)?;
        Ok(plan)
    }

    /// Takes one edit out of its object.
    fn merge(&mut self, action: &Action, map: &Map, knowledge: &Knowledge) -> Result<()> {
        let (key, new, old) =
            (action.key(), &action.new.element, action.old.as_ref().map(|old| &old.element));
        let (now, stored) = (map.get(key)?, map.stored(key)?);
        let obstacle = knowledge.obstacle(action, stored.as_ref());
        let is_last_word =
            stored.is_some() || knowledge.newest(key).is_some_and(|newest| !newest.visible);
        let then = match (obstacle, old, &now) {
            _ if is_same(old, action.side(1).map(|new| &new.element))
                && !action.has_hidden_side() =>
            {
                return Ok(());
            }
            (Some(why), ..) => Err(why),
            _ if is_same(old, now.as_ref()) => return Ok(()),
            // A node that was only nudged goes with its way.
            (_, None, Some(now)) if now.tags.is_empty() && self.is_on_way(key, 1) => Ok(None),
            (_, None, Some(now))
                if is_same(Some(now), Some(new)) && !knowledge.may_be_put_back(new, now) =>
            {
                Ok(None)
            }
            (_, None, _) => Err("has been edited since it was created, and stays"),
            (_, Some(old), None) if !new.visible && is_last_word => Ok(Some(old.clone())),
            (_, Some(_), None) => Err("has been deleted since, and stays so"),
            (_, Some(_), Some(_)) if !new.visible => {
                Err("has been restored and edited since, and stays so")
            }
            (_, Some(old), Some(now)) => {
                let (tags, left) = three_way::tags(now, new, old);
                let said = left
                    .into_iter()
                    .map(|tag| format!("its tag {tag:?} has been changed since, and stays"));
                said.for_each(|why| self.conflicts.entry(key).or_default().push(why));
                let body = three_way::body(&now.body, &new.body, &old.body).unwrap_or_else(|| {
                    let what = ["position has", "nodes have", "members have"][key.kind as usize];
                    self.keep_shape(
                        key,
                        Some(format!("its {what} been changed since, which is left alone")),
                    );
                    now.body.clone()
                });
                Ok(Some(Element { tags, body, ..now.clone() }))
            }
        };
        match then {
            Ok(then) if is_same(now.as_ref(), then.as_ref()) => {}
            Ok(then) => _ = self.steps.insert(key, Step { now, then }),
            // Tags alone tie nothing else down.
            Err(why)
                if old.is_some_and(|old| new.visible && old.body == new.body)
                    && !action.has_hidden_side() =>
            {
                self.conflicts.entry(key).or_default().push(why.into())
            }
            Err(why) => self.keep_shape(key, Some(why.into())),
        }
        Ok(())
    }

    /// Whether something that the changeset did to the object stays.
    pub fn leaves(&self, action: &Action) -> bool {
        let is_moved = action.has_both_sides();
        self.conflicts.contains_key(&action.key())
            || is_moved && self.kept_shapes.contains(&action.key())
    }

    fn is_on_way(&self, key: Key, side: usize) -> bool {
        key.kind == Kind::Node && !self.changes.edits.ways_on(key.id, side).is_empty()
    }

    /// Of the object's step, only a change of tags is left.
    fn keep_shape(&mut self, key: Key, why: Option<String>) {
        if self.kept_shapes.insert(key) {
            why.into_iter().for_each(|why| self.conflicts.entry(key).or_default().push(why));
        }
        if let Some(Step { now: Some(now), then: Some(then) }) = self.steps.remove(&key)
            && !now.tags.same_set(&then.tags)
        {
            self.steps.insert(
                key,
                Step { then: Some(Element { body: now.body.clone(), ..then }), now: Some(now) },
            );
        }
    }

    fn reshapes(&self, key: Key) -> bool {
        self.steps.get(&key).is_some_and(|Step { now, then }| {
            now.as_ref().map(|now| &now.body) != then.as_ref().map(|then| &then.body)
        })
    }

    /// An area's adiffs lack what lies outside, such as the other half of a split.
    fn keep_to_the_area(&mut self, zone: &Zone) {
        for change in &self.changes.all {
            let mut places = change.place.lines.iter().flatten().flatten().copied();
            let is_inside = |at: crate::model::Location| zone.area.contains(at.degrees().into());
            let is_known = !change.place.is_partial && places.all(is_inside);
            for thing in change
                .things
                .iter()
                .map(|thing| thing.action)
                .filter(|thing| self.reshapes(thing.key()))
                .collect::<Vec<_>>()
            {
                let is_known = match (thing.key().kind, thing.sides()) {
                    (Kind::Node, (None, Some(new))) => new.locations().all(|at| zone.holds(at)),
                    (Kind::Node, _) => true,
                    // The database lacks the relations that have only relations as members.
                    (Kind::Relation, (None, _)) => false,
                    (_, (Some(side), None) | (None, Some(side))) => {
                        is_known
                            && side
                                .lines
                                .iter()
                                .flatten()
                                .all(|vertex| vertex.location.is_some_and(is_inside))
                    }
                    _ => is_known,
                };
                if !is_known {
                    self.keep_shape(thing.key(), Some("it reaches out of the area, where the rest of the change cannot be seen".into()));
                }
            }
        }
    }

    fn keep_changes_whole(&mut self) {
        for change in &self.changes.all {
            // Tags tell which way a reversed road runs, and what a joined or replaced thing is.
            let ties_tags = [Did::Joined, Did::Passed, Did::Replaced, Did::Reversed]
                .iter()
                .any(|did| change.has(*did));
            let things = || change.things.iter().map(|thing| thing.action.key());
            let tied = || things().chain(change.followers.iter().map(|follower| follower.key()));
            let cause =
                tied().chain(change.neighbours()).find(|key| self.kept_shapes.contains(key));
            let cause = cause
                .or_else(|| things().find(|key| ties_tags && self.conflicts.contains_key(key)));
            if let Some(cause) = cause {
                self.keep_change(change, cause, ties_tags);
            }
        }
    }

    fn keep_change(&mut self, change: &Change, cause: Key, with_tags: bool) {
        let why = || format!("is part of one change with {cause}, and stays with that");
        for (index, key) in change
            .things
            .iter()
            .map(|thing| thing.action)
            .chain(change.followers.iter().copied())
            .map(Action::key)
            .enumerate()
        {
            let drops_tags = with_tags && index < change.things.len();
            let is_news = self.reshapes(key) || drops_tags && self.steps.contains_key(&key);
            self.keep_shape(key, (is_news && key != cause).then(why));
            if drops_tags {
                self.steps.remove(&key);
            }
        }
        // Nodes that came or went are settled by whether anything uses them.
        for part in change.parts.iter().filter(|part| part.has_both_sides()) {
            self.keep_shape(part.key(), None);
        }
    }

    fn keep_to_what_exists(&mut self, map: &Map) -> Result<()> {
        let mut broken = Vec::new();
        for (&key, Step { now, then }) in &self.steps {
            // What it refers to now exists, even where an extract lacks it.
            let present = FxHashSet::from_iter(now.iter().flat_map(Element::children));
            for child in
                then.iter().flat_map(Element::children).filter(|child| !present.contains(child))
            {
                if !self.steps.contains_key(&child) && map.get(child)?.is_none() {
                    broken.push((
                        key,
                        child,
                        if now.is_some() { "its members stay" } else { "it stays deleted" },
                    ));
                    break;
                }
            }
        }
        for (key, child, result) in broken {
            self.keep_shape(
                key,
                Some(format!(
                    "would refer to {child}, which is gone or not in the database, so {result}"
                )),
            );
        }
        Ok(())
    }

    /// For each element that the steps delete or bring back, something that would then use it.
    fn users(&self, map: &Map) -> Result<FxHashMap<Key, Key>> {
        let mut users = FxHashMap::default();
        for (&parent, step) in &self.steps {
            users.extend(step.then.iter().flat_map(Element::children).map(|child| (child, parent)));
        }
        for (&key, _) in self.steps.iter().filter(|(_, step)| step.then.is_none()) {
            users.extend(
                map.users(key)?
                    .into_iter()
                    .find(|user| !self.steps.contains_key(user))
                    .map(|user| (key, user)),
            );
        }
        Ok(users)
    }

    fn keep_what_is_used(&mut self, map: &Map) -> Result<()> {
        let users = self.users(map)?;
        let is_used = |(key, step): &(&Key, &Step)| step.then.is_none() && users.contains_key(key);
        let is_bare_node =
            |key: Key| self.is_on_way(key, 1) && self.changes.edits.get(key).is_some_and(is_bare);
        let used = self
            .steps
            .iter()
            .filter(is_used)
            .map(|(key, _)| *key)
            .filter(|key| !is_bare_node(*key));
        let mut kept =
            Vec::from_iter(used.map(|key| (key, format!("is used by {}, and stays", users[&key]))));
        for (&key, step) in &self.steps {
            let Step { now: Some(now), then: Some(then) } = step else { continue };
            let stays = FxHashSet::from_iter(then.nodes());
            let edits = &self.changes.edits;
            // Taking out a node that has become a junction would cut the later way off.
            for &node in now
                .nodes()
                .iter()
                .filter(|node| !stays.contains(node) && edits.is_only_on(**node, 1))
            {
                let is_later = |user: &Key| {
                    user.kind == Kind::Way
                        && edits.get(*user).is_none_or(|way| !way.nodes(1).contains(&node))
                };
                let later = map.users(Kind::Node.key(node))?.into_iter().find(is_later);
                kept.extend(later.map(|way| {
                    (
                        key,
                        format!(
                            "has since been attached to {way} at node {node}, so its nodes stay"
                        ),
                    )
                }));
            }
        }
        kept.into_iter().for_each(|(key, why)| self.keep_shape(key, Some(why)));
        Ok(())
    }

    /// A stretch that the changeset kept, or only passed to another way, must stay on as many ways.
    fn keep_each_stretch(&mut self) {
        let distinct = |nodes: &[u64]| FxHashSet::from_iter(stretches(nodes));
        let mut counts = FxHashMap::<Stretch, [i32; 2]>::default();
        for (way, side) in self
            .changes
            .edits
            .actions
            .iter()
            .filter(|way| way.is_edit())
            .flat_map(|way| [(way, 0), (way, 1)])
        {
            distinct(way.nodes(side))
                .into_iter()
                .for_each(|stretch| counts.entry(stretch).or_default()[side] += 1);
        }
        let mut effects = BTreeMap::<Stretch, (i32, Vec<Key>)>::new();
        for (&key, Step { now, then }) in &self.steps {
            let [now, then] =
                [now, then].map(|way| distinct(way.as_ref().map_or(&[], Element::nodes)));
            for stretch in now
                .symmetric_difference(&then)
                .filter(|stretch| counts.get(*stretch).is_some_and(|[old, new]| old == new))
            {
                let (sum, ways) = effects.entry(*stretch).or_default();
                *sum += if then.contains(stretch) { 1 } else { -1 };
                ways.push(key);
            }
        }
        for ([a, b], (sum, ways)) in effects.into_iter().filter(|(_, (sum, _))| *sum != 0) {
            let why = format!(
                "undoing it would {} the stretch from node {a} to node {b}",
                if sum > 0 { "double" } else { "lose" }
            );
            ways.into_iter().for_each(|way| self.keep_shape(way, Some(why.clone())));
        }
    }

    /// A way's nodes go and come back only with a way.
    fn settle_nodes(&mut self, map: &Map, knowledge: &Knowledge) -> Result<()> {
        let (users, mut stranded) = (self.users(map)?, Vec::new());
        for (&key, step) in self.steps.iter().filter(|(key, _)| key.kind == Kind::Node) {
            let has_tags = step.then.as_ref().is_some_and(|then| !then.tags.is_empty());
            let needs_user = self.is_on_way(key, 0) || !has_tags && knowledge.held.contains(&key);
            match (&step.now, &step.then, users.contains_key(&key)) {
                (_, None, true) => stranded.push((key, None)),
                (None, _, false) if needs_user => {
                    let is_thing = self.changes.edits.get(key).is_some_and(|node| !is_bare(node));
                    stranded.push((
                        key,
                        is_thing.then(|| {
                            "was on a way that stays as it is, and so stays deleted".into()
                        }),
                    ))
                }
                _ => {}
            }
        }
        stranded.into_iter().for_each(|(key, why)| self.keep_shape(key, why));
        Ok(())
    }
}
