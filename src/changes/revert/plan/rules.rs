//! Takes back the steps that would undo half a change, or that the API would refuse.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Plan;
use crate::base::geometry::Zone;
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Element, Key, Kind};
use crate::changes::revert::{Step, order};
use crate::changes::tags::is_bare;
use crate::changes::{Change, Did};

impl Plan<'_> {
    pub(super) fn keep_to_the_rules(&mut self) -> Result<()> {
        if let Some(zone) = &self.knowledge.zone {
            self.keep_to_the_area(zone);
        }
        // Each step that is taken back may undermine another.
        loop {
            let before = (self.steps.len(), self.kept_shapes.len());
            self.keep_changes_whole();
            self.keep_to_what_exists()?;
            self.keep_what_is_used()?;
            for key in order::of(&self.steps).1 {
                let why = "is in a circle of relations, which one upload cannot undo";
                self.keep_shape(key, Some(why.into()));
            }
            if before == (self.steps.len(), self.kept_shapes.len()) {
                return self.settle_nodes();
            }
        }
    }

    /// An area's adiffs lack what lies outside, such as the other half of a split.
    fn keep_to_the_area(&mut self, zone: &Zone) {
        for change in &self.changes.all {
            let mut places = change.place.lines.iter().flatten().flatten().copied();
            let is_inside =
                |at: crate::base::model::Location| zone.area.contains(at.degrees().into());
            let is_known = !change.place.is_partial && places.all(is_inside);
            for thing in change
                .things
                .iter()
                .map(|thing| thing.action)
                .filter(|thing| self.steps.contains_key(&thing.key()))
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
            let is_disputed =
                |key: &Key| self.conflicts.contains_key(key) || self.retagged_since.contains(key);
            let cause = cause.or_else(|| things().find(|key| ties_tags && is_disputed(key)));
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
            let drops_tags = with_tags && index < change.things.len() && self.only.is_all();
            let dropped = drops_tags.then(|| self.retaggable.remove(&key)).flatten();
            let is_news = self.steps.contains_key(&key)
                || dropped.is_some_and(|it| it.old.is_some() && !it.tag_changes().is_empty());
            if key != cause {
                self.keep_shape(key, is_news.then(why));
            } else {
                let why = "has been retagged since, so its change stays as a whole";
                self.keep_shape(key, self.retagged_since.contains(&key).then(|| why.into()));
            }
        }
        // Nodes that came or went are settled by whether anything uses them.
        for component in change.components.iter().filter(|component| component.has_both_sides()) {
            self.keep_shape(component.key(), None);
        }
    }

    fn keep_to_what_exists(&mut self) -> Result<()> {
        let mut broken = Vec::new();
        for (&key, Step { now, then }) in &self.steps {
            // What it refers to now exists, even where an extract lacks it.
            let present = FxHashSet::from_iter(now.iter().flat_map(Element::children));
            for child in
                then.iter().flat_map(Element::children).filter(|child| !present.contains(child))
            {
                if !self.steps.contains_key(&child) && self.map.get(child)?.is_none() {
                    broken.push((
                        key,
                        child,
                        match (now, key.kind) {
                            (None, _) => "it stays deleted",
                            (_, Kind::Way) => "its nodes stay",
                            _ => "its members stay",
                        },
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
    fn users(&self) -> Result<FxHashMap<Key, Key>> {
        let mut users = FxHashMap::default();
        for (&parent, step) in &self.steps {
            users.extend(step.then.iter().flat_map(Element::children).map(|child| (child, parent)));
        }
        let deleted = || self.steps.iter().filter(|it| it.1.then.is_none()).map(|it| *it.0);
        self.map.stored.load_users(deleted())?;
        for key in deleted() {
            users.extend(
                self.map
                    .users(key)?
                    .into_iter()
                    .find(|user| !self.steps.contains_key(user))
                    .map(|user| (key, user)),
            );
        }
        Ok(users)
    }

    fn keep_what_is_used(&mut self) -> Result<()> {
        let users = self.users()?;
        let is_used = |(key, step): &(&Key, &Step)| step.then.is_none() && users.contains_key(key);
        let is_bare_node =
            |key: Key| self.is_on_way(key, New) && self.changes.edits.get(key).is_some_and(is_bare);
        let used = self
            .steps
            .iter()
            .filter(is_used)
            .map(|(key, _)| *key)
            .filter(|key| !is_bare_node(*key));
        let kept =
            Vec::from_iter(used.map(|key| (key, format!("is used by {}, and stays", users[&key]))));
        kept.into_iter().for_each(|(key, why)| self.keep_shape(key, Some(why)));
        Ok(())
    }

    /// A way's nodes go and come back only with a way.
    fn settle_nodes(&mut self) -> Result<()> {
        let users = self.users()?;
        let mut stranded = Vec::new();
        for (&key, step) in self.steps.iter().filter(|(key, _)| key.kind == Kind::Node) {
            let has_tags = step.then.as_ref().is_some_and(|then| !then.tags.is_empty());
            let needs_user =
                self.is_on_way(key, Old) || !has_tags && self.knowledge.held.contains(&key);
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
