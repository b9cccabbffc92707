//! Sorts a changeset's actions into changes, and finds what each did.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::{Edits, is_reversed, vertices};
use super::lineage::{Lineage, length};
use super::tags::{is_bare, one_way};
use super::{Change, Changes, Did, Place, Thing, junctions, members, place, replacement};
use crate::geometry::offset;
use crate::model::{Action, Key, Kind, Start, Vertex};

/// A way of which less passed to or from others was also deleted, or created.
const LEAST_PASSED_SHARE: f64 = 0.5;

type Things<'a> = FxHashMap<Key, Thing<'a>>;

impl<'a> Changes<'a> {
    /// `actions` are one changeset's, with at most one for each element.
    pub fn of(actions: &'a [Action]) -> Changes<'a> {
        let edits = Edits::new(actions);
        let lineage = full_lineage(&edits);
        let mut things = linked_things(&edits, &lineage);
        let (mut parents, mut idle, mut followers) = (Vec::new(), Vec::new(), Vec::new());
        let mut sorted = Vec::from_iter(actions);
        sorted.sort_by_key(|action| action.key());
        for &action in &sorted {
            let key = action.key();
            let mut thing = things.remove(&key).unwrap_or_else(|| Thing::new(action));
            if key.kind == Kind::Relation
                && has_new_body(action)
                && action.side(0).and(action.side(1)).is_some()
            {
                thing.followed = members::followed(action, &things);
                followers.extend(thing.followed.iter().map(|member| (*member, action)));
            }
            thing.add_own_deeds();
            let is_linked = !thing.origins.is_empty() || !thing.heirs.is_empty();
            let is_news =
                is_linked || !thing.did.is_empty() || action.is_edit() && action.has_hidden_side();
            if is_part(action, &edits) && !is_linked || !is_news && !thing.followed.is_empty() {
                continue;
            } else if is_news || is_shaped_by_its_own(action, &edits) {
                [thing.detached, thing.attached] =
                    [0, 1].map(|side| junctions::find(&thing, side, &edits));
                things.insert(key, thing);
            } else if action.is_edit() {
                idle.push(action);
            } else {
                parents.push(action);
            }
        }
        let (mut all, mut homes) = (BTreeMap::new(), FxHashMap::default());
        for action in sorted {
            if things.contains_key(&action.key()) {
                let change = Change::new(family(action.key(), &mut things), &edits, &lineage);
                homes.extend(change.things.iter().map(|thing| (thing.action.key(), change.key())));
                all.insert(change.key(), change);
            }
        }
        let followers = followers
            .into_iter()
            .map(|(member, relation)| ((homes[&member], relation.key()), relation));
        for ((home, _), relation) in BTreeMap::from_iter(followers) {
            all.entry(home).and_modify(|change| change.followers.push(relation));
        }
        gather_outlines(&mut all, &homes, &edits);
        parents.retain(|parent| !all.contains_key(&parent.key()));
        idle.retain(|action| !all.contains_key(&action.key()));
        Changes { all: all.into_values().collect(), parents, idle, edits }
    }
}

/// Whether the changeset itself changed the position, the nodes or the members.
fn has_new_body(action: &Action) -> bool {
    let body = |side| action.side(side).map(|side| &side.element.body);
    action.is_edit() && !action.has_hidden_side() && body(0) != body(1)
}

fn is_part(node: &Action, edits: &Edits) -> bool {
    let is_on_way =
        |side| node.side(side).is_some() && !edits.ways_on(node.key().id, side).is_empty();
    node.key().kind == Kind::Node
        && is_bare(node)
        && has_new_body(node)
        && (is_on_way(0) || is_on_way(1))
}

fn parts<'a>(way: &Action, edits: &Edits<'a>) -> impl Iterator<Item = &'a Action> {
    let nodes = way.nodes(0).iter().chain(way.nodes(1));
    nodes.filter_map(|&id| edits.get(Kind::Node.key(id))).filter(|node| is_part(node, edits))
}

/// Of a way that is not edited: whether its untagged nodes moved, or no edit that is shown explains
/// its new shape. A tagged node that moved is a thing itself.
fn is_shaped_by_its_own(way: &Action, edits: &Edits) -> bool {
    let is_edited = |&node: &u64| edits.get(Kind::Node.key(node)).is_some();
    way.key().kind == Kind::Way
        && (parts(way, edits).next().is_some()
            || way.geometry_changed() && !way.nodes(1).iter().any(is_edited))
}

/// By side, how many metres of each way passed to or from others.
fn passed(lineage: &Lineage) -> impl Fn(&Action, usize) -> bool + use<> {
    let mut metres = FxHashMap::<(Key, usize), f64>::default();
    for (&(from, to), passed) in &lineage.links {
        [(from, 0), (to, 1)].into_iter().for_each(|end| *metres.entry(end).or_default() += passed);
    }
    move |action, side| {
        let enough = || LEAST_PASSED_SHARE * length(vertices(action.side(side)));
        metres.get(&(action.key(), side)).is_some_and(|metres| *metres >= enough())
    }
}

fn full_lineage(edits: &Edits) -> Lineage {
    let mut lineage = Lineage::of(edits);
    let has_passed = passed(&lineage);
    let replaced = replacement::find(edits, |action, side| !has_passed(action, side));
    lineage.links.extend(replaced.into_iter().map(|pair| (pair, f64::INFINITY)));
    lineage
}

/// The things that came from others or passed into them, with what that makes of each.
fn linked_things<'a>(edits: &Edits<'a>, lineage: &Lineage) -> Things<'a> {
    let (mut things, has_passed) = (Things::default(), passed(lineage));
    let links = || {
        lineage
            .links
            .iter()
            .filter_map(|(&(from, to), metres)| Some((edits.get(from)?, edits.get(to)?, metres)))
    };
    for (from, to, _) in links() {
        things.entry(from.key()).or_insert_with(|| Thing::new(from)).heirs.push(to);
        things.entry(to.key()).or_insert_with(|| Thing::new(to)).origins.push(from);
    }
    for (from, to, metres) in links() {
        let is_split = from.side(1).is_some() || things[&from.key()].heirs.len() > 1;
        let is_join = to.side(0).is_some() || things[&to.key()].origins.len() > 1;
        let is_replacement = metres.is_infinite() || !is_split && !is_join;
        let deeds = [(is_split, Did::Split), (is_join, Did::Joined)]
            .into_iter()
            .filter(|deed| deed.0)
            .map(|deed| deed.1);
        let deeds = if is_replacement { vec![Did::Replaced] } else { deeds.collect() };
        for key in [from.key(), to.key()] {
            things.entry(key).and_modify(|thing| thing.did.extend(&deeds));
        }
    }
    for thing in things.values_mut() {
        for (side, did) in [(0, Did::Deleted), (1, Did::Created)] {
            if has_passed(thing.action, side) {
                thing.did.remove(&did);
            }
        }
    }
    things
}

/// Takes out the thing of `key`, and all that are tied to it.
fn family<'a>(key: Key, things: &mut Things<'a>) -> Vec<Thing<'a>> {
    let (mut found, mut waiting) = (Vec::new(), vec![key]);
    while let Some(key) = waiting.pop() {
        let Some(thing) = things.remove(&key) else { continue };
        waiting.extend(thing.origins.iter().chain(&thing.heirs).map(|kin| kin.key()));
        found.push(thing);
    }
    found.sort_by_key(|thing| {
        (thing.action.old.is_none(), thing.action.side(1).is_none(), thing.action.key())
    });
    found
}

/// Makes each untagged way that outlines one multipolygon a part of that.
fn gather_outlines<'a>(
    all: &mut BTreeMap<Key, Change<'a>>,
    homes: &FxHashMap<Key, Key>,
    edits: &Edits<'a>,
) {
    let mut areas = BTreeMap::<Key, BTreeMap<Key, &Action>>::new();
    for area in edits.actions.iter().filter(|action| action.key().kind == Kind::Relation) {
        let sides = area.old.iter().chain([&area.new]).map(|side| &side.element);
        let members = sides
            .filter(|side| side.tags.get("type") == Some("multipolygon"))
            .flat_map(|side| side.children());
        for way in members.filter(|member| member.kind == Kind::Way) {
            if all
                .get(&way)
                .is_some_and(|change| matches!(&change.things[..], [only] if is_bare(only.action)))
            {
                areas.entry(way).or_default().insert(area.key(), area);
            }
        }
    }
    for (way, mut holders) in areas {
        let Some((key, area)) = holders.pop_first().filter(|_| holders.is_empty()) else {
            continue;
        };
        let Some(outline) = all.remove(&way) else { continue };
        let change = all
            .entry(*homes.get(&key).unwrap_or(&key))
            .or_insert_with(|| Change::blank(vec![Thing::new(area)]));
        if change.did.is_empty() || outline.has(Did::Reshaped) || outline.has(Did::Moved) {
            change.did.insert(Did::Reshaped);
        }
        change.parts.extend(outline.objects());
        change.place.add(outline.place);
    }
    for change in all.values_mut() {
        change.parts.sort_by_key(|part| part.key());
        change.parts.dedup_by_key(|part| part.key());
    }
}

impl<'a> Thing<'a> {
    fn new(action: &'a Action) -> Thing<'a> {
        let did = match (action.sides(), action.history.start) {
            ((Some(_), Some(_)), _) => None,
            ((_, None), _) => Some(Did::Deleted),
            _ if action.is_creation() => Some(Did::Created),
            (_, Start::Entered) => Some(Did::Entered),
            (_, Start::Unknown) => Some(Did::Added),
            _ => Some(Did::Restored),
        };
        let (origins, heirs, attached, detached, followed) = Default::default();
        Thing {
            action,
            did: did.into_iter().collect(),
            origins,
            heirs,
            attached,
            detached,
            followed,
        }
    }

    /// All but `reshaped`, which depends on its family.
    fn add_own_deeds(&mut self) {
        let action = self.action;
        let is_modified = action.side(0).and(action.side(1)).is_some();
        let runs_back = |origin: &Action| is_reversed(origin.nodes(0), action.nodes(1));
        let is_one_way =
            |origin: &&&Action| origin.side(0).is_some_and(|old| one_way(&old.element).is_some());
        let body = match action.key().kind {
            _ if !is_modified || !has_new_body(action) => None,
            Kind::Node => Some(Did::Moved),
            Kind::Way => Some(if runs_back(action) { Did::Reversed } else { Did::Reshaped }),
            Kind::Relation => {
                let [old, new] = self.kept_members();
                (old != new || !self.changed_members().is_empty()).then_some(Did::Members)
            }
        };
        let is_linked = !self.origins.is_empty() || !self.heirs.is_empty();
        let is_reversed = self.origins.iter().filter(is_one_way).any(|origin| runs_back(origin));
        let is_retagged = (is_modified || is_linked) && self.has_new_tags();
        self.did.extend(body.filter(|did| !(is_linked && *did == Did::Reshaped)));
        self.did.extend(is_reversed.then_some(Did::Reversed));
        self.did.extend(is_retagged.then_some(Did::Retagged));
    }
}

impl<'a> Change<'a> {
    fn blank(things: Vec<Thing<'a>>) -> Change<'a> {
        let did = BTreeSet::from_iter(things.iter().flat_map(|thing| &thing.did).copied());
        Change { things, parts: Vec::new(), followers: Vec::new(), did, place: Place::default() }
    }

    fn new(things: Vec<Thing<'a>>, edits: &Edits<'a>, lineage: &Lineage) -> Change<'a> {
        let (mut change, mut lines) = (Change::blank(things), [Vec::new(), Vec::new()]);
        for thing in &change.things {
            let (action, has) = (thing.action, |did| thing.did.contains(&did));
            change.parts.extend(parts(action, edits));
            let is_shape =
                action.key().kind == Kind::Way && !action.has_hidden_side() && !has(Did::Replaced);
            if is_shape && (change.things.len() > 1 || action.side(0).and(action.side(1)).is_some())
            {
                lines
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(lines, side)| lines.push(vertices(action.side(side))));
            }
            let is_partial =
                |did: &Did| matches!(did, Did::Split | Did::Joined | Did::Reshaped | Did::Members);
            if !thing.did.iter().all(is_partial) || action.has_hidden_side() {
                change.place.add_whole(action);
            } else if has(Did::Members) {
                let changed = FxHashSet::from_iter(
                    thing.changed_members().into_keys().chain(thing.reordered_members()),
                );
                for side in [0, 1] {
                    let members = action.side(side).into_iter().flat_map(place::members);
                    members
                        .filter(|(key, _)| changed.contains(key))
                        .for_each(|(_, line)| change.place.add_line(side, line));
                }
            }
        }
        let mut shape = Place::default();
        shape.add_differences([&lines[0], &lines[1]], &lineage.recut);
        if !shape.is_blank() {
            change.did.insert(if is_shifted(&lines) { Did::Moved } else { Did::Reshaped });
        }
        change.place.add(shape);
        if change.things.len() > 1 {
            add_cuts(&mut change.place, &lines);
        }
        if change.place.is_blank() {
            change.things.iter().for_each(|thing| change.place.add_whole(thing.action));
        }
        change
    }
}

/// Adds the nodes at which ways end on one side alone.
fn add_cuts(place: &mut Place, lines: &[Vec<&[Vertex]>; 2]) {
    let ends = |side: usize| {
        lines[side].iter().flat_map(|line| line.first().into_iter().chain(line.last()))
    };
    for side in [0, 1] {
        let kept = FxHashSet::from_iter(ends(1 - side).map(|end| end.node));
        ends(side)
            .filter(|end| !kept.contains(&end.node))
            .for_each(|end| place.add_line(side, &[*end]));
    }
}

/// Whether one way went elsewhere in the shape that it had.
fn is_shifted([old, new]: &[Vec<&[Vertex]>; 2]) -> bool {
    let ([old], [new]) = (&old[..], &new[..]) else { return false };
    let shift = |(old, new): (&Vertex, &Vertex)| {
        Some(offset(old.location?, new.location?)).filter(|_| old.node == new.node && old != new)
    };
    let Some(shifts) = old.iter().zip(*new).map(shift).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let is_like_first = |[east, north]: &[f64; 2]| {
        (east - shifts[0][0]).hypot(north - shifts[0][1]) <= 0.05 + 0.02 * east.hypot(*north)
    };
    old.len() == new.len() && shifts.iter().all(is_like_first)
}
