//! Takes tags back, once it is settled which shapes go back. A way's tags belong to its ground, so
//! they go back on whichever ways hold that now.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Plan;
use crate::base::geometry::{is_area_way, is_closed};
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Element, Key, Kind, Placed, TagChanges, TagsBuilder};
use crate::base::sys::order::map_of;
use crate::changes::direction::{is_directed, turned};
use crate::changes::revert::Step;
use crate::changes::revert::map::is_same;
use crate::changes::revert::pieces::{self, Piece};
use crate::changes::revert::stored::{Age, is_edited_since};
use crate::changes::{Did, Thing, is_reversed};

/// By key. None is no tag.
type Values = BTreeMap<String, Option<String>>;

/// What the changeset did to the tags of each object's ground.
type Retagged<'a> = FxHashMap<Key, TagChanges<'a>>;

impl<'a> Plan<'a> {
    pub(super) fn take_back_tags(&mut self) -> Result<()> {
        let things = FxHashMap::from_iter(self.changes.things().map(|it| (it.action.key(), it)));
        let mut retagged = Retagged::default();
        let mut actions = Vec::new();
        for &action in self.retaggable.values() {
            let is_disputed =
                |now: Element| self.knowledge.may_be_put_back(&action.new.element, &now);
            // The tags of a new piece may by now be the work of others.
            let is_ours = action.old.is_some()
                || !self.only.is_all()
                || !self.map.get(action.key())?.is_some_and(is_disputed);
            actions.extend(is_ours.then_some(action));
        }
        for action in &actions {
            let changes = self.changes_of(action, things.get(&action.key()).copied());
            retagged.insert(action.key(), changes);
        }
        for action in actions.into_iter().filter(|action| !retagged[&action.key()].is_empty()) {
            self.chosen.insert(action.key());
            match action.key().kind {
                Kind::Way => self.retag_ground(action, &retagged)?,
                _ => self.retag_object(action, retagged[&action.key()].clone())?,
            }
        }
        Ok(())
    }

    /// Where the shape stays, it is against the things that had the ground before.
    fn changes_of(&mut self, action: &'a Action, thing: Option<&Thing<'a>>) -> TagChanges<'a> {
        let is_tangled = |thing: &&Thing| thing.has_kin() || thing.is_reversed();
        let key = action.key();
        let Some(thing) = thing.filter(is_tangled).filter(|_| !self.is_shape_undone(action)) else {
            let mut changes = action.tag_changes();
            changes.retain(|tag, _| action.old.is_some() && self.only.takes_tag(tag));
            return changes;
        };
        let tables = thing.real_tag_changes();
        let lines = thing.origins.iter().filter(|origin| origin.tie.is_of_lines());
        let is_turned = thing.is_reversed() || lines.clone().any(|origin| origin.is_turned);
        let grounds = lines.count() + usize::from(action.old.is_some() && !thing.is_id_reused);
        let mut changes = TagChanges::from_iter(tables.iter().flat_map(|it| it.1.clone()));
        // Of a new piece that stays, only what was done to all of the way is undone unasked.
        let is_shared = |tag: &str, values: &[Option<&str>; 2]| {
            let mut origins = thing.origins.iter().map(|origin| origin.action);
            origins.all(|it| it.has_both_sides() && it.tag_changes().get(tag) == Some(values))
        };
        if self.only.is_all() && action.old.is_none() {
            changes.retain(|tag, values| is_shared(tag, values));
        }
        changes.retain(|tag, values| {
            let all = Vec::from_iter(tables.iter().filter_map(|(_, table)| table.get(tag)));
            let why = if !self.only.takes_tag(tag) {
                return false;
            } else if all.len() < grounds
                || all.iter().any(|other| other[Old] != values[Old])
                || thing.did.contains(&Did::Created)
            {
                "its ground had more than one value"
            } else if is_turned && values.iter().flatten().any(|value| is_directed((tag, value))) {
                "the way stays reversed"
            } else {
                return true;
            };
            self.conflict(key, format!("its tag {tag:?} stays, since {why}"));
            false
        });
        changes
    }

    fn is_shape_undone(&self, action: &Action) -> bool {
        self.only.is_all() && !self.kept_shapes.contains(&action.key())
    }

    fn retag_object(&mut self, action: &Action, mut changes: TagChanges) -> Result<()> {
        let key = action.key();
        let Some(now) = self.map.get(key)? else { return Ok(()) };
        let is_pointing = |tag: &str, [old, _]: &[Option<&str>; 2]| {
            old.is_some_and(|old| is_directed((tag, old))) && now.tags.get(tag) != *old
        };
        if changes.iter().any(|(tag, values)| is_pointing(tag, values))
            && let Some(way) = self.way_that_may_have_turned(key)?
        {
            for (tag, _) in changes.extract_if(.., |tag, values| is_pointing(tag, values)) {
                self.conflict(key, format!("its tag {tag:?} stays, since {way} may be reversed"));
            }
        }
        self.retag(key, key, &changes, false)
    }

    /// A node's `direction=forward` goes by its way, which the adiff of a retagging does not show.
    fn way_that_may_have_turned(&self, node: Key) -> Result<Option<Key>> {
        for key in self.map.users(node)?.into_iter().filter(|user| user.kind == Kind::Way) {
            let may_have_turned = |way: Element| match self.changes.edits.get(key) {
                Some(shown) => is_reversed(shown.nodes(Old), way.nodes()),
                None => is_edited_since(&way, self.since),
            };
            if self.outcome_of(key)?.is_some_and(may_have_turned) {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    fn retag_ground(&mut self, way: &Action, retagged: &Retagged) -> Result<()> {
        let key = way.key();
        if self.map.get(key)?.is_some_and(|now| now.body == way.new.element.body) {
            return self.retag(key, key, &retagged[&key], false);
        }
        for piece in pieces::of(&way.new, self.since, self.map)? {
            let mut changes = retagged[&key].clone();
            let element = &piece.way.element;
            for (tag, values) in &retagged[&key] {
                let may_have_it = piece.is_turned || element.tags.get(tag) == values[New];
                let doubt = match may_have_it && element.tags.get(tag) != values[Old] {
                    true => self.doubt(&piece, way, (tag, values), retagged)?,
                    false => None,
                };
                if let Some(doubt) = doubt {
                    changes.remove(tag);
                    self.conflict(
                        key,
                        format!("its tag {tag:?} does not go back on {}, {doubt}", piece.key()),
                    );
                }
            }
            // The old tags go by the old order of the nodes, which may come back with them.
            let is_turned = match self.steps.get(&key).and_then(|step| step.then.as_ref()) {
                Some(then) if piece.key() == key => is_reversed(way.nodes(Old), then.nodes()),
                _ if self.is_shape_undone(way) => {
                    piece.is_turned != is_reversed(way.nodes(Old), way.nodes(New))
                }
                _ => piece.is_turned,
            };
            self.retag(key, piece.key(), &changes, is_turned)?;
        }
        Ok(())
    }

    /// Why it is not sure that all of a piece had a tag's old value.
    fn doubt(
        &self,
        piece: &Piece,
        way: &Action,
        (tag, values): (&str, &[Option<&str>; 2]),
        retagged: &Retagged,
    ) -> Result<Option<&'static str>> {
        if !piece.is_descendant {
            return Ok(Some("which runs there now and may be no piece of it"));
        }
        let was_area = way.visible_sides().any(|side| is_area_way(&side.element));
        if was_area && !is_closed(&piece.way.element) {
            return Ok(Some("which is only a part of its outline"));
        }
        let is_alike = |other: &&Action| {
            retagged.get(&other.key()).is_some_and(|changes| changes.get(tag) == Some(values))
        };
        let had_own_tags = match self.changes.edits.get(piece.key()) {
            Some(shown) => !is_alike(&shown),
            None => self.map.stored.age(piece.key(), self.since)? == Age::Older,
        };
        if had_own_tags {
            return Ok(Some("which had tags of its own"));
        }
        let nodes = piece.way.element.nodes().iter();
        let met = nodes.flat_map(|&node| self.changes.edits.ways_on(node, New)).copied();
        let alike = met.chain([way]).filter(is_alike).map(|way| (way.key(), &way.new));
        let ground: Vec<&Placed> = map_of(alike).into_values().collect();
        let is_joined = pieces::has_other_ground(&piece.way, &ground, self.map)?;
        Ok(is_joined.then_some("which now runs over other ground too"))
    }

    /// Undoes on `holder` the `changes` that were made to `edited`, where nobody has changed them since.
    fn retag(
        &mut self,
        edited: Key,
        holder: Key,
        changes: &TagChanges,
        is_turned: bool,
    ) -> Result<()> {
        let Some(element) = self.outcome_of(holder)? else { return Ok(()) };
        let place = if holder == edited { String::new() } else { format!(" on {holder}") };
        let mut wanted = Values::new();
        for (tag, [old, new]) in changes {
            let as_it_runs = |value: &str| match is_turned {
                true => turned((tag, value)),
                false => Some((tag.to_string(), value.into())),
            };
            let [old_tag, new_tag] = [old, new].map(|value| value.and_then(as_it_runs));
            let key = old_tag.iter().chain(&new_tag).next().map_or(*tag, |(key, _)| key);
            let now = element.tags.get(key);
            let value = old_tag.as_ref().map(|(_, value)| &**value);
            // Whoever reversed the way has written such a tag again, or given it a new meaning.
            let is_doubtful = is_turned && new.is_some_and(|new| is_directed((tag, new)))
                || old.is_some() && value.is_none();
            let why = match () {
                _ if now == value.or(*old) => continue,
                _ if is_doubtful => format!(
                    "does not go back{place}, since the way now runs in the other direction"
                ),
                _ if now != *new => format!("has been changed since{place}, and stays"),
                _ => {
                    wanted.insert(key.into(), value.map(String::from));
                    continue;
                }
            };
            self.conflict(edited, format!("its tag {tag:?} {why}"));
        }
        let then = with_tags(&element, wanted);
        if is_same(Some(&element), Some(&then)) {
            return Ok(());
        }
        if let Some(veto) = self.vetoes.get(&holder).filter(|veto| veto.has_tags) {
            self.conflict(edited, format!("its tags stay{place}, since {}", veto.why));
            return Ok(());
        }
        self.steps.insert(holder, Step { now: self.map.get(holder)?, then: Some(then) });
        self.followed.entry(edited).or_default().extend((holder != edited).then_some(holder));
        Ok(())
    }
}

/// With these values in place of its own, and its other tags in their order.
fn with_tags(element: &Element, mut values: Values) -> Element {
    let mut tags = TagsBuilder::default();
    for (key, value) in element.tags.iter() {
        match values.remove(key) {
            None => tags.push(key, value),
            Some(other) => other.into_iter().for_each(|other| tags.push(key, &other)),
        }
    }
    for (key, value) in values {
        value.into_iter().for_each(|value| tags.push(&key, &value));
    }
    Element { tags: tags.take(), ..element.clone() }
}
