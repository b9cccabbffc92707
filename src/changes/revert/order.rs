//! The API applies an upload in order, and refuses all of it if an object refers to one that is
//! deleted, or is deleted while another refers to it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Step, Steps};
use crate::base::model::{Element, Key, Kind};
use crate::base::sys::order::map_of;

/// The API's limit for one changeset.
pub const MAX_EDITS: usize = 10_000;

/// Members come back before their parents, and go after them. So the order may be cut anywhere.
/// Also returns the relations for which there is no such order.
pub fn of(steps: &Steps) -> (Vec<Key>, Vec<Key>) {
    let mut order = [Vec::new(), Vec::new()];
    let mut circular = Vec::new();
    for (is_delete, order) in [false, true].into_iter().zip(&mut order) {
        let mut waiting = map_of(steps.iter().filter(|(_, step)| step.then.is_none() == is_delete));
        while !waiting.is_empty() {
            let waits = |key: &Key, step: &Step| {
                let mut children = step
                    .then
                    .as_ref()
                    .or(step.now.as_ref())
                    .into_iter()
                    .flat_map(Element::children);
                let is_ahead = |child: Key| {
                    waiting.get(&child).is_some_and(|child| is_delete || child.now.is_none())
                };
                key.kind == Kind::Relation
                    && children.any(|child| child.kind == Kind::Relation && is_ahead(child))
            };
            let ready = Vec::from_iter(
                waiting.iter().filter(|(key, step)| !waits(key, step)).map(|(key, _)| **key),
            );
            if ready.is_empty() {
                circular.extend(std::mem::take(&mut waiting).into_keys());
            }
            ready.iter().for_each(|key| _ = waiting.remove(key));
            order.extend(ready);
        }
    }
    let [modified, deleted] = order;
    (modified.into_iter().chain(deleted.into_iter().rev()).collect(), circular)
}

/// The steps whose objects share a member, each known by one of them.
#[derive(Default)]
pub struct Clusters {
    pub leaders: FxHashMap<Key, Key>,
    /// By their leader, in the order of an upload.
    pub members: BTreeMap<Key, Vec<Key>>,
}

pub fn clusters(steps: &Steps) -> Clusters {
    let mut links = FxHashMap::<Key, Vec<Key>>::default();
    for (&key, step) in steps {
        for child in step.now.iter().chain(&step.then).flat_map(Element::children) {
            links.entry(key).or_default().push(child);
            links.entry(child).or_default().push(key);
        }
    }
    let Clusters { mut leaders, mut members } = Clusters::default();
    for key in of(steps).0 {
        let mut waiting = vec![key];
        while let Some(next) = waiting.pop() {
            leaders.entry(next).or_insert(key);
            waiting.extend(links.remove(&next).unwrap_or_default());
        }
        members.entry(leaders[&key]).or_default().push(key);
    }
    Clusters { leaders, members }
}

/// Cuts an `order` into uploads. A cluster stays in one, if it fits.
pub fn uploads(steps: &Steps, order: Vec<Key>) -> Vec<Vec<Key>> {
    if order.len() <= MAX_EDITS {
        return vec![order];
    }
    let mut uploads = Vec::<Vec<Key>>::new();
    for cluster in clusters(steps).members.values().flat_map(|cluster| cluster.chunks(MAX_EDITS)) {
        match uploads.last_mut() {
            Some(last) if last.len() + cluster.len() <= MAX_EDITS => last.extend(cluster),
            _ => uploads.push(cluster.into()),
        }
    }
    uploads
}
