//! Finds the steps that undo one changeset. Each object's shape is first merged on its own. Then
//! `rules` takes back the steps that do not fit together, and last the `tags` go back.

mod members;
mod rules;
mod tags;
mod three_way;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use self::members::Members;
use super::guard::Vetoes;
use super::knowledge::{Knowledge, start_of};
use super::map::{Map, is_same};
use super::{Only, Step, Steps, pieces};
use crate::base::model::Side::{self, New};
use crate::base::model::{Action, Body, Element, Key, Kind, Time};
use crate::changes::words::listed;
use crate::changes::{Changes, Changeset};

pub struct Plan<'a> {
    pub steps: Steps,
    /// Why something of an object stays.
    pub conflicts: BTreeMap<Key, Vec<String>>,
    /// By a way: the later pieces of it on which its tags go back.
    pub followed: BTreeMap<Key, Vec<Key>>,
    /// The objects with an edit of the kind that is to be undone, unless all are.
    chosen: BTreeSet<Key>,
    /// The objects whose existence, position, nodes or members stay.
    kept_shapes: BTreeSet<Key>,
    /// The edits whose tags may go back.
    retaggable: BTreeMap<Key, &'a Action>,
    /// The objects on which a tag that the changeset set has another value now.
    retagged_since: BTreeSet<Key>,
    changes: &'a Changes<'a>,
    /// When the changeset began.
    since: Time,
    map: &'a Map<'a>,
    knowledge: &'a Knowledge<'a>,
    only: &'a Only,
    vetoes: &'a Vetoes,
}

impl<'a> Plan<'a> {
    pub fn new(
        changeset: &'a Changeset,
        changes: &'a Changes<'a>,
        map: &'a Map<'a>,
        knowledge: &'a Knowledge<'a>,
        only: &'a Only,
        vetoes: &'a Vetoes,
    ) -> Result<Plan<'a>> {
        let mut plan = Plan {
            steps: Steps::new(),
            conflicts: BTreeMap::new(),
            followed: BTreeMap::new(),
            chosen: BTreeSet::new(),
            kept_shapes: BTreeSet::new(),
            retaggable: BTreeMap::new(),
            retagged_since: BTreeSet::new(),
            changes,
            since: start_of(changeset),
            map,
            knowledge,
            only,
            vetoes,
        };
        let geometry = only.geometry_of(changes);
        for action in changeset.actions.iter().filter(|action| action.is_edit()) {
            let key = action.key();
            plan.take(action, only.is_all() || geometry.objects.contains(&key))?;
            let why = match vetoes.get(&key) {
                _ if !plan.steps.contains_key(&key) => continue,
                Some(veto) => format!("it stays as it is, since {}", veto.why),
                None if geometry.entangled.contains(&key) => {
                    "its nodes cannot go back unless an object comes or goes, and stay".into()
                }
                None => continue,
            };
            plan.keep_shape(key, Some(why));
        }
        plan.keep_to_the_rules()?;
        plan.take_back_tags()?;
        plan.name_pieces()?;
        Ok(plan)
    }

    /// Finds what can go back of one edit, and its step if it is `with_shape`.
    fn take(&mut self, action: &'a Action, with_shape: bool) -> Result<()> {
        let key = action.key();
        let [old, new] = Side::BOTH.map(|side| action.side(side).map(|side| &side.element));
        if is_same(old, new) && !action.has_hidden_side() {
            return Ok(());
        }
        let is_reshaped =
            old.map(|old| &old.body) != new.map(|new| &new.body) || action.has_hidden_side();
        let mut tags = action.tag_changes();
        tags.retain(|tag, _| action.has_both_sides() && self.only.takes_tag(tag));
        let with_shape = with_shape && is_reshaped;
        let with_tags = !tags.is_empty() || action.has_hidden_side();
        self.chosen.extend(with_shape.then_some(key));
        let now = self.map.get(key)?;
        let obstacle = self.knowledge.obstacle(action, self.map.stored.get(key)?.as_ref());
        if obstacle.is_none() && new.is_some() {
            self.retaggable.insert(key, action);
        }
        let is_gone = now.is_none() && action.has_both_sides();
        match obstacle.or(is_gone.then_some("has been deleted since, and stays so")) {
            Some(why) if with_shape => self.keep_shape(key, Some(why.into())),
            // Tags alone tie nothing else down.
            Some(why) if with_tags => self.conflict(key, why.into()),
            None if with_shape && !is_same(old, now.as_ref()) => self.merge(action, &now)?,
            _ => {}
        }
        let is_third = |(tag, values): (&&str, &[Option<&str>; 2])| {
            now.as_ref().is_some_and(|now| !values.contains(&now.tags.get(tag)))
        };
        self.retagged_since.extend(tags.iter().any(is_third).then_some(key));
        Ok(())
    }

    /// Takes one edit out of its object's existence and shape.
    fn merge(&mut self, action: &Action, now: &Option<Element>) -> Result<()> {
        let key = action.key();
        let new = &action.new.element;
        let knowledge = self.knowledge;
        let is_last_word = self.map.stored.get(key)?.is_some()
            || knowledge.newest(key).is_some_and(|newest| !newest.visible);
        let then = match (&action.old, now) {
            // A node that was only nudged goes with its way.
            (None, Some(now)) if now.tags.is_empty() && self.is_on_way(key, New) => Ok(None),
            (None, Some(now))
                if is_same(Some(now), Some(new)) && !knowledge.may_be_put_back(new, now) =>
            {
                Ok(None)
            }
            (None, _) => Err("has been edited since it was created, and stays".into()),
            (Some(old), None) if is_last_word => self
                .bodies(action, None)?
                .map(|[body, _]| Some(Element { body, ..old.element.clone() }))
                .map_err(|why| format!("{why}, so it stays deleted")),
            (Some(_), None) => Err("has been deleted since, and stays so".into()),
            (Some(_), Some(_)) if !new.visible => {
                Err("has been restored and edited since, and stays so".into())
            }
            (Some(_), Some(now)) => {
                let what = ["position has", "nodes have", "members have"][key.kind as usize];
                let bodies = self.bodies(action, Some(now))?;
                bodies.map_err(|why| format!("{why}, so its members stay")).and_then(
                    |[old, new]| {
                        let body = three_way::body(&now.body, &new, &old);
                        body.map(|body| Some(Element { body, ..now.clone() })).ok_or_else(|| {
                            format!("its {what} been changed since, which is left alone")
                        })
                    },
                )
            }
        };
        match then {
            Ok(then) if is_same(now.as_ref(), then.as_ref()) => {}
            Ok(then) => _ = self.steps.insert(key, Step { now: now.clone(), then }),
            Err(why) => self.keep_shape(key, Some(why)),
        }
        Ok(())
    }

    /// Before and after an edit that is no creation.
    fn bodies(&self, action: &Action, now: Option<&Element>) -> Result<Result<[Body; 2], String>> {
        let Plan { since, map, changes, .. } = *self;
        match &action.old {
            Some(old) if action.key().kind != Kind::Relation => {
                Ok(Ok([old, &action.new].map(|side| side.element.body.clone())))
            }
            _ => Members { relation: action, edits: &changes.edits, since, map }.today(now),
        }
    }

    /// Where a way stays, or was made and is gone already, the pieces that were split off it stay.
    fn name_pieces(&mut self) -> Result<()> {
        let ways = self.retaggable.values().filter(|action| action.key().kind == Kind::Way);
        for way in Vec::from_iter(ways.copied()) {
            let key = way.key();
            let is_gone = way.old.is_none() && self.only.is_all() && self.map.get(key)?.is_none();
            if !(is_gone || self.kept_shapes.contains(&key) && self.conflicts.contains_key(&key)) {
                continue;
            }
            let mut pieces = pieces::of(&way.new, self.since, self.map)?;
            pieces.retain(|it| it.is_descendant && self.changes.edits.get(it.key()).is_none());
            if !pieces.is_empty() {
                let others = listed(pieces.iter().map(pieces::Piece::key));
                self.conflict(key, format!("some of its ground is now on {others}, and stays"));
            }
        }
        Ok(())
    }

    /// Whether the changeset did to the object something of what is to be undone.
    pub fn is_about(&self, key: Key) -> bool {
        self.only.is_all() || self.chosen.contains(&key) || self.conflicts.contains_key(&key)
    }

    /// Whether something of that stays.
    pub fn leaves(&self, action: &Action) -> bool {
        let is_moved = action.has_both_sides();
        self.conflicts.contains_key(&action.key())
            || is_moved && self.kept_shapes.contains(&action.key())
    }

    fn is_on_way(&self, key: Key, side: Side) -> bool {
        key.kind == Kind::Node && !self.changes.edits.ways_on(key.id, side).is_empty()
    }

    /// What the steps so far make of an object.
    fn outcome_of(&self, key: Key) -> Result<Option<Element>> {
        self.steps.get(&key).map_or_else(|| self.map.get(key), |step| Ok(step.then.clone()))
    }

    fn conflict(&mut self, key: Key, why: String) {
        self.conflicts.entry(key).or_default().push(why);
    }

    /// Of the object, at most its tags go back.
    fn keep_shape(&mut self, key: Key, why: Option<String>) {
        if self.kept_shapes.insert(key) {
            why.into_iter().for_each(|why| self.conflict(key, why));
        }
        self.steps.remove(&key);
    }
}
