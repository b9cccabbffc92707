//! The API's preconditions. It applies an upload in order, and refuses all of it if an object refers
//! to one that is deleted, or is deleted while another refers to it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Step, conflict, exists};
use crate::model::{Element, Key, Kind};
use crate::store::osmx::Snapshot;

type Steps = BTreeMap<Key, Step>;

/// Takes back the steps that break a rule, and returns the others in the order of upload.
/// `members` are those that the objects had before the edits.
pub fn settle(
    steps: &mut Steps,
    mut members: BTreeSet<Key>,
    snapshot: &Snapshot,
) -> Result<Vec<Key>> {
    // Each step that is taken back may undermine another.
    loop {
        if keep_to_what_exists(steps, snapshot)? || keep_what_is_used(steps, snapshot)? {
            continue;
        }
        let (_, circular) = upload_order(steps);
        if circular.is_empty() {
            break;
        }
        for key in circular {
            conflict(key, "is in a circle of relations, which one upload cannot undo");
            steps.remove(&key);
        }
    }
    // A bare node comes back only with its way.
    steps
        .values()
        .flat_map(|step| step.then.children())
        .for_each(|child| _ = members.remove(&child));
    steps.retain(|key, step| {
        !(key.kind == Kind::Node
            && members.contains(key)
            && step.now.is_none()
            && step.then.tags.is_empty())
    });
    Ok(upload_order(steps).0)
}

/// Returns whether it changed anything.
fn keep_to_what_exists(steps: &mut Steps, snapshot: &Snapshot) -> Result<bool> {
    let mut broken = Vec::new();
    for (&key, Step { now, then }) in steps.iter() {
        // What it refers to now exists, even where an extract lacks it.
        let present = BTreeSet::from_iter(now.iter().flat_map(Element::children));
        for child in
            then.children().filter(|child| !present.contains(child) && !steps.contains_key(child))
        {
            if !exists(snapshot, child)? {
                broken.push((key, child));
                break;
            }
        }
    }
    for &(key, child) in &broken {
        let Some(Step { now, then }) = steps.remove(&key) else { continue };
        conflict(
            key,
            format_args!(
                "would refer to {child}, which is gone or not in the database, so {}",
                if now.is_some() { "its members stay" } else { "it stays deleted" }
            ),
        );
        if let Some(now) = now.filter(|now| !now.tags.same_set(&then.tags)) {
            steps.insert(
                key,
                Step { then: Element { body: now.body.clone(), ..then }, now: Some(now) },
            );
        }
    }
    Ok(!broken.is_empty())
}

/// Returns whether it changed anything.
fn keep_what_is_used(steps: &mut Steps, snapshot: &Snapshot) -> Result<bool> {
    let mut users = BTreeMap::new();
    for (&parent, step) in steps.iter() {
        users.extend(step.then.children().map(|child| (child, parent)));
    }
    for kinds in [
        (Kind::Node, Kind::Way),
        (Kind::Node, Kind::Relation),
        (Kind::Way, Kind::Relation),
        (Kind::Relation, Kind::Relation),
    ] {
        let doomed = steps.iter().filter(|(key, step)| key.kind == kinds.0 && !step.then.visible);
        snapshot.parents(
            kinds,
            &Vec::from_iter(doomed.map(|(key, _)| key.id)),
            |child, parent| {
                if !steps.contains_key(&parent) {
                    users.insert(child, parent);
                }
            },
        )?;
    }
    let count = steps.len();
    steps.retain(|key, step| {
        let user = users.get(key).filter(|_| !step.then.visible);
        user.inspect(|user| conflict(*key, format_args!("is used by {user}, and stays"))).is_none()
    });
    Ok(steps.len() < count)
}

/// Members come back before their parents, and go after them. Also returns the relations for which
/// there is no such order.
fn upload_order(steps: &Steps) -> (Vec<Key>, Vec<Key>) {
    let (mut order, mut circular) = ([Vec::new(), Vec::new()], Vec::new());
    for (is_delete, order) in [false, true].into_iter().zip(&mut order) {
        let mut waiting =
            BTreeMap::from_iter(steps.iter().filter(|(_, step)| step.then.visible != is_delete));
        while !waiting.is_empty() {
            let waits = |key: &Key, step: &Step| {
                let element = step.now.as_ref().filter(|_| is_delete).unwrap_or(&step.then);
                let is_ahead = |child: Key| {
                    waiting.get(&child).is_some_and(|child| is_delete || child.now.is_none())
                };
                key.kind == Kind::Relation
                    && element
                        .children()
                        .any(|child| child.kind == Kind::Relation && is_ahead(child))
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
