//! What a user of the map loses by some changes, if they are wrong: counted in houses, as a share
//! of each thing's worth. What is added costs nothing, and neither does a small correction.
//! Flags, the line of what was done and the priority all come from here.
//!
//! | What happened | Share | Flag |
//! |---|---|---|
//! | The thing was deleted, or lost all its tags | 1 | `deleted-feature`, `changed-kind` |
//! | It is another kind of thing, or disused | 0.8 | `changed-kind` |
//! | A name in any language, or its `ref`, changed or went | About 0.6 to 0.8, by how much of it | `renamed` for `name`, or else `lost-details` |
//! | Another tag was removed or overwritten (upkeep) | 0.2 each, or 0.4 for one such as a phone number, an address or `oneway` | `lost-details` |
//! | A river or the like was reversed, or a relation lost or recast over a third of its members (upkeep) | Up to 1 | `lost-details` |
//! | A way was closed, always or at times, made one-way, or given a limit that no car meets | Up to 0.8 | `restricted` |
//! | A barrier now stands on a way (upkeep) | 0.8, or 0.3 for a gate | `restricted` |
//! | A point moved farther than it is wide: 40 m for a shop, 300 m for a place (upkeep) | Up to 0.8 | `dragged` |
//! | A way now crosses itself or has a new sharp corner far from where it ran. A building lost its right angles, or changed threefold in size; another area, ninefold | Up to 0.8 | `distorted` |
//! | A way was cut short, or much of it now runs over 30 m from where it did; a building, 15 m (upkeep) | Up to 0.8 | `lost-ground` |
//! | A ring was opened; a relation or a junction came apart; a one-way was reversed | 0.6 to 1 | `broken-area` and others |
//! | The coastline was broken | 40 houses | `broken-coastline` |
//!
//! Upkeep always counts, but raises its flag only if a changeset has 2.5 houses of it under that flag.
//! A move of over 200 m always raises it. A thing is lost only once, however much was done to it. The
//! ways of one street count as the square root of their number. What its own mapper made within the
//! last week counts a fifth, and so does a name that went to another key, such as `old_name`.
//! A barrier on a node counts little where the adiff does not show its road.

mod coasts;
mod details;
mod drags;
mod finding;
mod kinds;
mod names;
mod relations;
mod roads;
mod shapes;
mod spelling;
mod travel;
pub mod worth;

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use self::finding::Retagging;
pub use self::finding::{Damage, Finding};
pub use self::relations::Faults;
pub use self::roads::cut_off;
use super::tags::{is_bare, is_telling};
use super::words::line_name;
use super::{Changes, Did, Edits, Kin, Thing, Tie};
use crate::base::model::Side::{New, Old};
use crate::base::model::{Action, Element, Key, Kind};
use crate::base::sys::order::Order;

/// Mild findings raise their flag once they cost this much together.
const NOTABLE_HOUSES: f64 = 2.5;
/// What an untagged node or way is worth.
const BARE_HOUSES: f64 = 0.05;
const COASTLINE_HOUSES: f64 = 40.0;
/// The share of its worth that a road or a relation loses when it no longer connects.
const BROKEN_SHARE: f64 = 0.6;
/// Ground that went from one way to another is worth all of the first from this length on.
const WHOLE_METRES: f64 = 100.0;
/// Few have come to rely on what its own mapper made so short a time before.
const DRAFT_SECONDS: i64 = 7 * 86_400;
const DRAFT_SHARE: f64 = 0.2;

pub struct Loss<'a> {
    /// The object of which the finding speaks.
    pub object: &'a Action,
    /// What a person would name: for an untagged node its way, and for an outline its area.
    pub thing: &'a Action,
    pub finding: Finding,
    /// The thing as it was: itself, or the one that it came from.
    pub former: &'a Action,
    pub is_flagged: bool,
}

/// By object.
pub fn losses<'a>(changes: &Changes<'a>) -> Vec<Loss<'a>> {
    let edits = &changes.edits;
    let holders = LazyCell::new(|| holders(edits));
    let thing_of = |object: &'a Action| {
        let mut thing = object;
        if is_bare(thing) && thing.key().kind == Kind::Node {
            thing = worthiest(edits.ways_on(thing.key().id, New).iter().copied()).unwrap_or(thing);
        }
        let is_outline = is_bare(thing) && thing.has_both_sides();
        is_outline.then(|| holders.get(&thing.key()).copied()).flatten().unwrap_or(thing)
    };
    let things = FxHashMap::from_iter(changes.things().map(|thing| (thing.action.key(), thing)));
    let mut coasts = coasts::broken(edits, COASTLINE_HOUSES);
    let mut lines = drags::Lines::default();
    let mut losses = Vec::new();
    for object in edits.actions.iter().filter(|action| !action.has_hidden_side()) {
        let thing = things.get(&object.key());
        let worth = LazyCell::new(|| worth_of(thing_of(object)));
        let mut found = thing.map_or_else(Vec::new, |thing| of_thing(thing, edits, &|| *worth));
        // Each of these costs a share of the thing's worth, which is looked up only if any is found.
        let of_shape = match (object.key().kind, object.sides()) {
            (Kind::Node, _) => [drags::moved(object, edits, &mut lines), None],
            // Where ground came from other ways or went to them, the two sides cannot be compared.
            (Kind::Way, (Some(old), Some(new)))
                if old.lines != new.lines && thing.is_none_or(|it| !has_traded_ground(it)) =>
            {
                let shape = shapes::opened(object).or_else(|| shapes::distorted(object));
                [drags::merged(object, edits, &mut lines), shape]
            }
            (Kind::Relation, (Some(old), Some(new))) => {
                [relations::broken(old, new, BROKEN_SHARE), None]
            }
            _ => [None, None],
        };
        found.extend(
            of_shape.into_iter().flatten().map(|it| Finding { cost: it.cost * *worth, ..it }),
        );
        found.extend(travel::barred(object, edits));
        found.extend(coasts.remove(&object.key()));
        let loss = |finding: Finding| {
            let thing = thing_of(object);
            let former = finding.origin.and_then(|origin| edits.get(origin)).unwrap_or(thing);
            Loss { object, thing, finding, former, is_flagged: true }
        };
        losses.extend(found.into_iter().map(loss));
    }
    losses.order_by_key(|loss| loss.object.key());
    weigh_together(&mut losses);
    settle_flags(&mut losses);
    losses
}

fn has_traded_ground(thing: &Thing) -> bool {
    let mut kin = thing.origins.iter().chain(&thing.successors);
    kin.any(|kin| kin.tie.is_of_lines()) || !thing.neighbours.is_empty()
}

/// Of its old side.
fn worth_of(action: &Action) -> f64 {
    let Some(old) = action.side(Old).filter(|_| !is_bare(action)) else { return BARE_HOUSES };
    let made = &old.element.author;
    let edited = &action.new.element.author;
    let is_draft = action.is_edit()
        && old.element.version == 1
        && made.uid != 0
        && made.uid == edited.uid
        && edited.timestamp < made.timestamp.plus(DRAFT_SECONDS);
    worth::of(&old.element) * if is_draft { DRAFT_SHARE } else { 1.0 }
}

fn worthiest<'a>(actions: impl Iterator<Item = &'a Action>) -> Option<&'a Action> {
    actions.max_by(|a, b| worth_of(a).total_cmp(&worth_of(b)))
}

/// For each untagged way that the adiff shows, the worthiest relation that has it.
fn holders<'a>(edits: &Edits<'a>) -> FxHashMap<Key, &'a Action> {
    let is_relation = |action: &&Action| action.key().kind == Kind::Relation;
    let mut relations = Vec::from_iter(edits.actions.iter().filter(is_relation));
    relations.sort_by_cached_key(|relation| worth_of(relation) as u32);
    let members = |relation: &'a Action| {
        let members = relation.side(Old).into_iter().flat_map(|old| old.element.children());
        members.filter(|key| edits.get(*key).is_some_and(is_bare)).map(move |key| (key, relation))
    };
    relations.into_iter().flat_map(members).collect()
}

/// All but its shape and its place.
fn of_thing(thing: &Thing, edits: &Edits, worth: &dyn Fn() -> f64) -> Vec<Finding> {
    let mut found = Vec::new();
    let has = |did| thing.did.contains(&did);
    if let Some(old) = thing.action.side(Old).filter(|_| has(Did::Deleted)) {
        found.push(deleted(&old.element, worth()));
    }
    let turned = roads::reversed_oneway(thing, edits);
    if has(Did::Retagged) {
        found.extend(retagged(thing, edits, turned.is_some()));
    }
    found.extend(turned.map(|it| Finding::new(Damage::ReversedOneway, BROKEN_SHARE * worth(), it)));
    found.extend(
        roads::cut_off(thing, edits)
            .map(|junction| roads::cut(thing.action, junction, BROKEN_SHARE * worth())),
    );
    if has(Did::Reversed) && thing.is_reversed() {
        found.extend(details::reversed(thing.action, worth()));
    }
    if has(Did::Members) {
        found.extend(details::lost_members(thing, worth()));
    }
    found
}

/// Its detail is empty if no tag told what it was.
fn deleted(old: &Element, worth: f64) -> Finding {
    let mut real = Vec::from_iter(old.tags.iter().filter(|tag| is_telling(*tag)));
    // What it was comes before where it was.
    real.order_by_key(|(key, _)| (*key != "name", key.contains(':')));
    let shown = Vec::from_iter(real.iter().take(3).map(|(key, value)| format!("{key}={value}")));
    let detail = shown.join(", ") + if real.len() > shown.len() { ", …" } else { "" };
    Finding::new(Damage::Deleted, worth, detail)
}

/// One finding of each damage at most, however many things it came from.
fn retagged(thing: &Thing, edits: &Edits, is_traffic_reversed: bool) -> Vec<Finding> {
    let mut found = Vec::<Finding>::new();
    for (origin, changes) in thing.real_tag_changes() {
        let former = origin.map_or(thing.action, |origin| origin.action);
        let (Some(old), Some(new)) = (former.side(Old), thing.action.side(New)) else { continue };
        let share = match origin {
            Some(Kin { tie: Tie::Piece | Tie::Passed | Tie::Redrawn, metres, .. }) => {
                (metres / edits.length(former, Old).clamp(1.0, WHOLE_METRES)).min(1.0)
            }
            _ => 1.0,
        };
        let edit = Retagging {
            old: &old.element,
            new: &new.element,
            changes,
            worth: share * worth_of(former),
            is_turned: origin.map_or_else(|| thing.is_reversed(), |origin| origin.is_turned),
        };
        let kind = kinds::changed(&edit);
        let travel = travel::restricted(&edit);
        let is_blank = !edit.new.tags.iter().any(is_telling);
        let is_told = |key: &str| {
            is_blank
                || travel.is_some() && travel::is_travel_key(key)
                || is_traffic_reversed && key == "oneway"
        };
        let details = details::lost(&edit, is_told);
        for mut finding in [kind, names::changed(&edit), travel, details].into_iter().flatten() {
            finding.origin = origin.map(|origin| origin.action.key());
            finding.detail += &roads::on_ground(thing, origin, edits);
            match found.iter_mut().find(|it| it.damage == finding.damage) {
                Some(known) => known.cost = known.cost.max(finding.cost),
                None => found.push(finding),
            }
        }
    }
    found
}

/// Lowers the costs that overlap.
fn weigh_together(losses: &mut [Loss]) {
    // A thing can be lost only once.
    let mut by_thing = FxHashMap::<Key, [f64; 2]>::default();
    for Loss { thing, finding, .. } in losses.iter() {
        let [sum, most] = by_thing.entry(thing.key()).or_insert_with(|| [0.0, worth_of(thing)]);
        *sum += finding.cost;
        *most = most.max(finding.cost);
    }
    // A street of many ways counts for more than one way, and for less than so many streets.
    let mut pieces = FxHashMap::<(Damage, &str), FxHashSet<Key>>::default();
    for Loss { thing, finding, .. } in losses.iter() {
        if let Some(name) = line_name(thing) {
            pieces.entry((finding.damage, name)).or_default().insert(thing.key());
        }
    }
    for Loss { thing, finding, .. } in losses.iter_mut() {
        let [sum, most] = by_thing[&thing.key()];
        let pieces = line_name(thing).map_or(1, |name| pieces[&(finding.damage, name)].len());
        finding.cost *= if sum > most { most / sum } else { 1.0 } / (pieces as f64).sqrt();
    }
}

/// Takes the flag from what is not worth one.
fn settle_flags(losses: &mut [Loss]) {
    let mut mild = FxHashMap::<&str, f64>::default();
    let mut dragged = FxHashSet::default();
    for Loss { thing, finding, .. } in losses.iter() {
        *mild.entry(finding.damage.flag()).or_default() +=
            finding.cost * f64::from(finding.is_mild);
        dragged
            .extend((finding.damage == Damage::Dragged && !finding.is_mild).then(|| thing.key()));
    }
    for Loss { thing, finding, is_flagged, .. } in losses {
        // The drag has told why its way has that shape.
        let is_told = matches!(finding.damage, Damage::Distorted | Damage::Displaced)
            && dragged.contains(&thing.key());
        let is_notable = !finding.is_mild || mild[finding.damage.flag()] >= NOTABLE_HOUSES;
        *is_flagged = is_notable && !is_told && !finding.detail.is_empty();
    }
}
