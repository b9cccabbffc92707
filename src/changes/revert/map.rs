//! The database's map, with the steps so far laid over it.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::stored::Stored;
use super::{Step, Steps};
use crate::base::model::{Author, Element, Key, Kind, Placed};

pub struct Map<'a> {
    pub stored: &'a Stored<'a>,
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
    pub fn new(stored: &'a Stored<'a>) -> Map<'a> {
        Map { stored, steps: Steps::new(), holders: FxHashMap::default() }
    }

    pub fn get(&self, key: Key) -> Result<Option<Element>> {
        match self.steps.get(&key) {
            Some(step) => Ok(step.then.clone()),
            None => self.stored.get(key),
        }
    }

    pub fn users(&self, key: Key) -> Result<Vec<Key>> {
        let mut users = self.stored.users(key)?;
        users.retain(|user| !self.steps.contains_key(user));
        users.extend(self.holders.get(&key).into_iter().flatten());
        users.dedup();
        Ok(users)
    }

    /// A node that is gone lies where a `former` side of the element has it.
    pub fn place(&self, element: Element, former: Option<&Placed>) -> Result<Placed> {
        let mut locations = FxHashMap::default();
        let vertices = former.into_iter().flat_map(|former| former.lines.iter().flatten());
        locations.extend(vertices.filter_map(|vertex| vertex.node.zip(vertex.location)));
        let mut ways = FxHashMap::default();
        let member_ways = || element.children().filter(|child| child.kind == Kind::Way);
        self.stored.load(member_ways())?;
        for key in member_ways() {
            ways.extend(self.get(key)?.map(|way| (way.id, way.nodes().to_vec())));
        }
        let nodes = || {
            let own = element.children().filter(|child| child.kind == Kind::Node);
            own.chain(ways.values().flatten().map(|&node| Kind::Node.key(node)))
        };
        self.stored.load(nodes())?;
        for key in nodes() {
            locations.extend(self.get(key)?.and_then(|node| Some((key.id, node.location()?))));
        }
        let nodes_of = |way| ways.get(&way).cloned().unwrap_or_default();
        Ok(Placed::locate(element.clone(), |node| locations.get(&node).copied(), nodes_of))
    }

    pub fn place_all(&self, elements: Vec<Element>) -> Result<Vec<Placed>> {
        self.stored.load(elements.iter().flat_map(Element::children))?;
        elements.into_iter().map(|element| self.place(element, None)).collect()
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
        self.stored.load_users(nodes.iter().map(|node| Kind::Node.key(node.id)))?;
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
    pub fn edits(&self, deleted_version: impl Fn(Key) -> u32) -> Steps {
        let mut steps = self.steps.clone();
        steps.retain(|_, step| !is_same(step.now.as_ref(), step.then.as_ref()));
        for (&key, Step { now, then }) in &mut steps {
            let version = now.as_ref().map_or_else(|| deleted_version(key), |now| now.version);
            for element in now.iter_mut().chain(then) {
                element.version = version;
                element.author = Author::default();
            }
        }
        steps
    }
}

pub fn is_same(a: Option<&Element>, b: Option<&Element>) -> bool {
    a.zip(b)
        .map_or(a.is_none() && b.is_none(), |(a, b)| a.body == b.body && a.tags.same_set(&b.tags))
}
