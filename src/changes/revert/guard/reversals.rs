//! Tags and roles that were set for the direction which the upload takes from a way.

use anyhow::Result;

use super::{Harm, Outcome};
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Element, Key, Kind, Placed};
use crate::changes::direction::{is_directed, opposite, turned};
use crate::changes::is_reversed;
use crate::changes::revert::stored::is_edited_since;

/// Each way that is reversed, where something would then say what it said neither now nor before.
pub fn misleading(outcome: &Outcome) -> Result<Vec<Harm>> {
    let mut harms = Vec::new();
    for way in outcome.changes.edits.actions {
        if is_reversed(way.nodes(Old), way.nodes(New)) {
            let key = way.key();
            let tag = outcome.misleading_tag(way);
            let what = tag.or(outcome.misleading_role(key)?).or(outcome.misleading_node(way)?);
            let why = |what| format!("{what} would point the wrong way on {key}");
            harms.extend(what.map(|what| Harm { key, why: why(what) }));
        }
    }
    Ok(harms)
}

fn has_tag(element: &Element, (key, value): (&str, &str)) -> bool {
    element.tags.get(key) == Some(value)
}

fn has_member(relation: &Placed, way: Key, role: &str) -> bool {
    relation.element.members().iter().any(|member| member.key() == way && member.role() == role)
}

impl Outcome<'_> {
    fn misleading_tag(&self, way: &Action) -> Option<String> {
        let after = &way.new.element;
        let is_said_by = |other: &Element, tag| match is_reversed(other.nodes(), after.nodes()) {
            true => turned(tag).is_some_and(|(key, value)| has_tag(other, (&key, &value))),
            false => has_tag(other, tag),
        };
        let mut directed = after.tags.iter().filter(|tag| is_directed(*tag));
        let new = directed.find(|tag| !self.others(way).any(|it| is_said_by(&it.element, *tag)));
        new.map(|(key, _)| format!("the tag {key:?}"))
    }

    fn misleading_role(&self, way: Key) -> Result<Option<String>> {
        for key in self.map.users(way)? {
            let Some(relation) = self.changes.edits.get(key) else { continue };
            let members = relation.new.element.members().iter().filter(|it| it.key() == way);
            for (role, turned) in members.filter_map(|it| Some((it.role(), opposite(it.role())?))) {
                if !relation.old.iter().any(|now| has_member(now, way, turned))
                    && !self.knowledge.before(key).is_some_and(|it| has_member(it, way, role))
                {
                    return Ok(Some(format!("the role {role:?} in {key}")));
                }
            }
        }
        Ok(None)
    }

    /// Such as a stop sign for one direction.
    fn misleading_node(&self, way: &Action) -> Result<Option<String>> {
        let since = self.knowledge.since(way.key());
        let keys = || way.nodes(New).iter().map(|&node| Kind::Node.key(node));
        self.map.stored.load(keys())?;
        for key in keys() {
            let node = self.map.get(key)?.filter(|node| is_edited_since(node, since));
            let before = self.knowledge.before(key);
            let mut tags = node.iter().flat_map(|node| node.tags.iter());
            let is_new = |tag| !before.is_some_and(|before| has_tag(&before.element, tag));
            if let Some((tag, _)) = tags.find(|tag| is_directed(*tag) && is_new(*tag)) {
                return Ok(Some(format!("the tag {tag:?} of {key}")));
            }
        }
        Ok(None)
    }
}
