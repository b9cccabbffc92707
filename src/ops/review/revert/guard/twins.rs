//! Things that the upload would bring back where someone has drawn them again.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::{Harm, Outcome};
use crate::geometry::{Nearby, between, flat_metres, is_closed, widened};
use crate::model::{Action, Bounds, Element, Key, Kind, Placed, Time};
use crate::ops::changes::ground::REAL_METRES;
use crate::ops::changes::heirs::{self, reach_metres};
use crate::ops::changes::stretches;
use crate::ops::changes::tags::{have_same_name, is_main_key};
use crate::ops::review::revert::map::is_same;
use crate::ops::review::revert::stored::{Age, Stored, is_edited_since};
use crate::sys::parallel::batches;

/// In a larger database without an index by place, only the nodes that were made since are read.
const MAX_SCANNED_NODES: u64 = 5_000_000;
/// A long line is looked for in a box around each few of its nodes.
const NODES_PER_BOX: usize = 16;

/// Keeps what it has found from one round to the next.
#[derive(Default)]
pub struct Twins {
    searched: FxHashSet<Key>,
    /// What lies near those, and has been edited since.
    near: BTreeSet<Key>,
}

/// The step from what would come back to what there is of it now, if something does come back.
fn comeback(action: &Action) -> Option<Action> {
    let after = action.side(1).filter(|after| !after.element.tags.is_empty())?;
    let from_nothing = || Action::between(Some(after.clone()), None);
    let Some(now) = action.side(0) else { return from_nothing() };
    let is_line = is_line(&after.element);
    let middle =
        |it: &Placed| Bounds::around(it.locations()).map(|it| between([it.min, it.max], 0.5));
    if !is_line && action.key().kind != Kind::Relation {
        let metres = middle(now).zip(middle(after)).map(|(from, to)| flat_metres(from, to));
        if metres > Some(REAL_METRES) {
            return from_nothing();
        }
    }
    let gains_kind =
        action.tag_changes().iter().any(|(key, [now, _])| now.is_none() && is_main_key(key));
    let gains_ground = || {
        let known = FxHashSet::from_iter(stretches(action.nodes(0)));
        stretches(action.nodes(1)).any(|stretch| !known.contains(&stretch))
    };
    (gains_kind || is_line && gains_ground())
        .then(|| Action::between(Some(after.clone()), Some(now.clone())))?
}

fn is_line(element: &Element) -> bool {
    element.kind() == Kind::Way && !is_closed(element)
}

fn may_be_alike(a: &Element, b: &Element) -> bool {
    let tells = |key: &str| is_main_key(key) || key == "addr:housenumber";
    have_same_name(a, b) || a.tags.iter().any(|(key, _)| tells(key) && b.tags.get(key).is_some())
}

impl Twins {
    pub(super) fn find(&mut self, outcome: &Outcome) -> Result<Vec<Harm>> {
        let Outcome { changes, map, knowledge } = outcome;
        let mut actions = Vec::from_iter(changes.edits.actions.iter().filter_map(comeback));
        let Some(since) = actions.iter().map(|action| knowledge.since(action.key())).min() else {
            return Ok(Vec::new());
        };
        let sides = actions.iter().filter_map(|action| action.old.clone());
        let things = BTreeMap::from_iter(sides.map(|thing| (thing.element.key(), thing)));
        let unsearched = things.iter().filter(|(key, _)| self.searched.insert(**key));
        let unsearched = Vec::from_iter(unsearched.map(|(_, thing)| thing));
        self.near.extend(edited_near(&unsearched, since, map.stored)?);
        let mut others = Vec::new();
        for key in self.near.iter().filter(|key| !things.contains_key(key)) {
            others.extend(map.get(*key)?);
        }
        for other in map.place_all(others)? {
            let before = knowledge.before(other.element.key());
            if !is_same(before.map(|before| &before.element), Some(&other.element)) {
                actions.extend(Action::between(before.cloned(), Some(other)));
            }
        }
        let mut pairs = heirs::likely(&actions);
        for (key, estate) in heirs::find(actions) {
            let kin = estate.heirs.into_iter().filter(|heir| heir.tie.is_some());
            pairs.extend(kin.map(|heir| (key, heir.key)));
        }
        let mut harms = Vec::new();
        for (key, other) in pairs.into_iter().filter(|pair| !things.contains_key(&pair.1)) {
            if let Some((thing, twin)) = things.get(&key).zip(map.get(other)?)
                && outcome.is_later(&twin, &thing.element)?
            {
                harms.push(Harm { key, why: format!("{other} has taken the place of {key}") });
            }
        }
        Ok(harms)
    }
}

impl Outcome<'_> {
    /// An older one may have been there beside the thing, unless it has its name or its very stretches.
    fn is_later(&self, twin: &Element, thing: &Element) -> Result<bool> {
        let since = self.knowledge.since(thing.key());
        let own = FxHashSet::from_iter(stretches(thing.nodes()));
        let is_double = match is_line(thing) {
            true => stretches(twin.nodes()).any(|stretch| own.contains(&stretch)),
            false => have_same_name(twin, thing),
        };
        Ok(is_edited_since(twin, since)
            && may_be_alike(twin, thing)
            && (is_double || self.map.stored.age(twin.key(), since)? != Age::Older))
    }
}

/// The tagged elements that have a node near one of the `things`, and were edited `since`.
fn edited_near(things: &[&Placed], since: Time, stored: &Stored) -> Result<Vec<Key>> {
    let nodes = nodes_near(things, since, stored)?;
    // Old nodes are not always read, and the thing may have been drawn again over its own.
    let own = things.iter().flat_map(|thing| thing.descendants());
    let mut all = BTreeSet::from_iter(nodes.into_iter().chain(own));
    for kind in [Kind::Node, Kind::Way] {
        let members = Vec::from_iter(all.iter().copied().filter(|key| key.kind == kind));
        stored.load_users(members.iter().copied())?;
        for member in members {
            all.extend(stored.users(member)?);
        }
    }
    stored.load(all.iter().copied())?;
    // A relation can be large, and is a twin only of one like it, or as an area.
    let types = FxHashSet::from_iter(things.iter().filter_map(|it| it.element.tags.get("type")));
    let may_be_twin = |other: &Element| {
        let is_wanted = |kind: &str| kind == "multipolygon" || types.contains(kind);
        !other.tags.is_empty()
            && is_edited_since(other, since)
            && (other.kind() != Kind::Relation || other.tags.get("type").is_some_and(is_wanted))
    };
    let mut found = Vec::new();
    for key in all {
        found.extend(stored.get(key)?.filter(may_be_twin).map(|_| key));
    }
    Ok(found)
}

fn nodes_near(things: &[&Placed], since: Time, stored: &Stored) -> Result<Vec<Key>> {
    let mut extents = Vec::new();
    // A relation's twin has its members.
    for thing in things.iter().filter(|it| it.element.tags.get("type") != Some("route")) {
        let points = Vec::from_iter(thing.locations());
        let starts = (0..points.len()).step_by(NODES_PER_BOX);
        let runs = starts.map(|start| points[start..].iter().take(NODES_PER_BOX + 1).copied());
        let reach = reach_metres(&thing.element);
        extents.extend(runs.filter_map(Bounds::around).map(|bounds| widened(bounds, reach)));
    }
    let (snapshot, mut found) = (stored.snapshot, Vec::new());
    if extents.is_empty() {
        return Ok(found);
    }
    let is_large = snapshot.ids(Kind::Node, true)?.0 > MAX_SCANNED_NODES;
    let first = if is_large { stored.node_id_at(since)? } else { 0 };
    let boxes = Nearby::of_degrees(extents.iter().copied());
    for ids in batches(snapshot.nodes_near(&extents, first)?, 1 << 16) {
        snapshot.locations(&ids?, |node, at| {
            found.extend(boxes.holds(at).then(|| Kind::Node.key(node)));
        })?;
    }
    Ok(found)
}
