//! The database's map, with the steps so far laid over it.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Step, Steps};
use crate::model::{Author, Element, Key, Kind};
use crate::store::osmx::Snapshot;

pub struct Map<'a> {
    snapshot: &'a Snapshot<'a>,
    steps: Steps,
    /// Who has had each element as a member in those steps.
    holders: FxHashMap<Key, Vec<Key>>,
}

/// A node that should be there only while something uses it.
pub struct LooseNode {
    pub id: u64,
    /// As opposed to deleted, and brought back.
    pub is_created: bool,
}

impl<'a> Map<'a> {
    pub fn new(snapshot: &'a Snapshot<'a>) -> Map<'a> {
        Map { snapshot, steps: Steps::new(), holders: FxHashMap::default() }
    }

    pub fn get(&self, key: Key) -> Result<Option<Element>> {
        match self.steps.get(&key) {
            Some(step) => Ok(step.then.clone()),
            None => self.stored(key),
        }
    }

    pub fn stored(&self, key: Key) -> Result<Option<Element>> {
        Ok(self.snapshot.elements(key.kind, &[key.id])?.pop())
    }

    pub fn users(&self, key: Key) -> Result<Vec<Key>> {
        let mut users = Vec::new();
        for kind in [Kind::Way, Kind::Relation]
            .into_iter()
            .filter(|kind| key.kind < *kind || *kind == Kind::Relation)
        {
            self.snapshot.parents((key.kind, kind), &[key.id], |_, parent| users.push(parent))?;
        }
        users.retain(|user| !self.steps.contains_key(user));
        users.extend(self.holders.get(&key).into_iter().flatten());
        Ok(users)
    }

    pub fn apply(&mut self, steps: Steps) {
        for (key, step) in steps {
            let now = match self.steps.remove(&key) {
                Some(earlier) => {
                    for child in earlier.then.iter().flat_map(Element::children) {
                        self.holders.entry(child).or_default().retain(|holder| *holder != key);
                    }
                    earlier.now
                }
                None => step.now,
            };
            step.then
                .iter()
                .flat_map(Element::children)
                .for_each(|child| self.holders.entry(child).or_default().push(key));
            self.steps.insert(key, Step { now, then: step.then });
        }
    }

    /// An untagged node goes with its way, wherever it has been moved since.
    pub fn sweep(&mut self, nodes: &[LooseNode]) -> Result<()> {
        let freed = FxHashSet::from_iter(
            self.steps.values().flat_map(|step| &step.now).flat_map(Element::children),
        );
        for node in nodes {
            let key = Kind::Node.key(node.id);
            let is_ours = freed.contains(&key)
                || self.steps.get(&key).is_some_and(|step| node.is_created || step.now.is_none());
            let now =
                if is_ours { self.get(key)?.filter(|node| node.tags.is_empty()) } else { None };
            if now.is_some() && self.users(key)?.is_empty() {
                self.apply([(key, Step { now, then: None })].into());
            }
        }
        Ok(())
    }

    /// The steps that change something, each with the version that the API has. The database does
    /// not keep that of a deleted element.
    pub fn edits(self, deleted_version: impl Fn(Key) -> u32) -> Steps {
        let mut steps = self.steps;
        steps.retain(|_, step| !is_same(step.now.as_ref(), step.then.as_ref()));
        for (&key, Step { now, then }) in &mut steps {
            let version = now.as_ref().map_or_else(|| deleted_version(key), |now| now.version);
            for element in now.iter_mut().chain(then) {
                (element.version, element.author) = (version, Author::default());
            }
        }
        steps
    }
}

pub fn is_same(a: Option<&Element>, b: Option<&Element>) -> bool {
    a.zip(b)
        .map_or(a.is_none() && b.is_none(), |(a, b)| a.body == b.body && a.tags.same_set(&b.tags))
}
