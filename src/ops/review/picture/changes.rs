//! A changeset's tag changes in the order in which a reviewer wants them, with repeats folded.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Action, Key};
use crate::ops::review::summary::flags::is_bookkeeping;

/// Objects with the very same changes are folded from this many on.
const LEAST_REPEATS: usize = 3;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    pub key: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

pub struct Changes<'a> {
    /// The flagged first. Then changes to what stays on the map, which hide best.
    pub objects: Vec<(&'a Action, Vec<Change>)>,
    /// Changes that several objects share, bookkeeping last.
    pub repeated: Vec<(Vec<Change>, Vec<&'a Action>)>,
}

impl<'a> Changes<'a> {
    pub fn of(actions: &'a [Action], number_of: impl Fn(Key) -> Option<usize>) -> Changes<'a> {
        let mut alike = BTreeMap::<Vec<Change>, Vec<&Action>>::new();
        for action in actions {
            match changes_of(action) {
                changes if changes.is_empty() => {}
                changes => alike.entry(changes).or_default().push(action),
            }
        }
        let (mut repeated, single): (Vec<_>, Vec<_>) =
            alike.into_iter().partition(|(_, actions)| actions.len() >= LEAST_REPEATS);
        let is_dull = |changes: &[Change]| changes.iter().all(|change| is_bookkeeping(&change.key));
        repeated
            .sort_by_key(|(changes, actions)| (is_dull(changes), std::cmp::Reverse(actions.len())));
        let each = single
            .iter()
            .flat_map(|(changes, actions)| actions.iter().map(|&action| (action, changes.clone())));
        let mut objects: Vec<_> = each.collect();
        objects.sort_by_cached_key(|(action, changes)| {
            let verb =
                ["modify", "delete"].iter().position(|verb| *verb == action.verb()).unwrap_or(2);
            (number_of(action.key()).unwrap_or(usize::MAX), is_dull(changes), verb, action.key())
        });
        Changes { objects, repeated }
    }
}

/// Such as `way 20 Harbour Street`.
pub fn title_of(action: &Action) -> String {
    let name =
        [&action.new].into_iter().chain(&action.old).find_map(|side| side.element.tags.get("name"));
    name.map_or_else(|| action.key().to_string(), |name| format!("{} {name}", action.key()))
}

fn changes_of(action: &Action) -> Vec<Change> {
    let change = |(key, values): (&str, [Option<&str>; 2])| {
        let [old, new] = values.map(|value| value.map(String::from));
        Change { key: key.into(), old, new }
    };
    let mut changes: Vec<_> = action.tag_changes().into_iter().map(change).collect();
    changes.sort_by_key(|change| (is_bookkeeping(&change.key), change.key != "name"));
    member_change(action).into_iter().chain(changes).collect()
}

/// A relation's members may change where no map can show it.
fn member_change(action: &Action) -> Option<Change> {
    let (Some(old), Some(new)) = action.sides() else { return None };
    let [old, new] = [old, new].map(|side| {
        side.element.members().iter().map(|member| member.key()).collect::<BTreeSet<_>>()
    });
    let list = |keys: Vec<&Key>, verb: &str| match keys[..] {
        [] => None,
        [_] | [_, _] | [_, _, _] => Some(format!(
            "{} {verb}",
            keys.iter().map(|key| key.to_string()).collect::<Vec<_>>().join(", ")
        )),
        _ => Some(format!("{} {verb}", keys.len())),
    };
    let (old, new) = match (
        list(old.difference(&new).collect(), "removed"),
        list(new.difference(&old).collect(), "added"),
    ) {
        (None, None) if new.is_empty() || !action.members_changed() => return None,
        (None, None) => (None, Some("new order or roles".into())),
        sides => sides,
    };
    Some(Change { key: "(members)".into(), old, new })
}
