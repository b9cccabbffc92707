//! Harm to roads that their own tags do not show.

use rustc_hash::FxHashSet;

use super::{Damage, Finding};
use crate::base::geometry::{flat_metres, is_area_way};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Junction, Key, LeftNode, Location, Vertex};
use crate::changes::direction::one_way;
use crate::changes::edits::vertices;
use crate::changes::words::metres_text;
use crate::changes::{Edits, Kin, Thing};

/// A new junction this near to one that a road has left may have taken its place.
const NEW_JUNCTION_METRES: f64 = 100.0;

fn is_road(way: &Action, side: Side) -> bool {
    way.side(side).is_some_and(|side| side.element.is_road())
}

/// The end of a detail that is true only of what came from `origin`, or else of what the thing has kept.
pub fn on_ground(thing: &Thing, origin: Option<Kin>, edits: &Edits) -> String {
    let is_area = |way: &Action| way.side(Old).is_some_and(|old| is_area_way(&old.element));
    let is_line = |kin: &Kin| kin.tie.is_of_lines() && !is_area(kin.action);
    match origin {
        Some(origin) if is_line(&origin) => {
            format!(", on {} of {}", metres_text(origin.metres), origin.action.key())
        }
        Some(origin) => format!(", in place of {}", origin.action.key()),
        None if !is_area(thing.action) && thing.successors.iter().any(is_line) => {
            format!(", on the {} that it now has", metres_text(edits.length(thing.action, New)))
        }
        None => String::new(),
    }
}

pub fn reversed_oneway(thing: &Thing, edits: &Edits) -> Option<String> {
    let road = thing.action;
    let now = one_way(&road.new.element).filter(|_| is_road(road, New) && road.is_edit())?;
    let runs_against = |way: &Action, is_turned: bool| {
        let before = way.side(Old).and_then(|old| one_way(&old.element));
        before.is_some_and(|before| (before != now) != is_turned)
    };
    let has_kept_ground = || {
        let known = FxHashSet::from_iter(road.nodes(Old));
        !thing.is_id_reused
            && road.nodes(New).iter().filter(|node| known.contains(node)).count() > 1
    };
    let is_own = runs_against(road, thing.is_reversed()) && has_kept_ground();
    let mut lines = thing.origins.iter().filter(|origin| origin.tie.is_of_lines());
    let origin = lines.find(|origin| !is_own && runs_against(origin.action, origin.is_turned));
    (is_own || origin.is_some()).then(|| {
        format!("traffic now runs the other way{}", on_ground(thing, origin.copied(), edits))
    })
}

pub fn cut(road: &Action, Junction { node, road: other }: Junction, cost: f64) -> Finding {
    let left = vertices(road.side(Old)).iter().find(|vertex| vertex.node == Some(node));
    let detail = format!("it was taken off node {node}, where it met way {other}");
    Finding::new(Damage::CutOff, cost, detail).at(left.and_then(|vertex| vertex.location))
}

/// Of a road that left another, and met none in its stead.
pub fn cut_off(thing: &Thing, edits: &Edits) -> Option<Junction> {
    let road = thing.action;
    if !is_road(road, Old)
        || !is_road(road, New)
        || !road.is_edit()
        || road.nodes(Old) == road.nodes(New)
    {
        return None;
    }
    let successors = thing.successors.iter().map(|successor| successor.action);
    let family = Vec::from_iter(successors.chain(thing.neighbours.iter().copied()).chain([road]));
    let kept = FxHashSet::from_iter(family.iter().flat_map(|way| way.nodes(New)).copied());
    let is_other_road = |way: &&&Action| way.key() != road.key() && is_road(way, New);
    let other_roads = |node: u64| edits.ways_on(node, New).iter().filter(is_other_road);
    let met =
        FxHashSet::from_iter(kept.iter().flat_map(|&node| other_roads(node)).map(|it| it.key()));
    let ends = |side: Side| road.nodes(side).first().into_iter().chain(road.nodes(side).last());
    let road_left_at = |node: u64| -> Option<Key> {
        // Where both left it, only one that ended there is cut off. Two that crossed may be a bridge now.
        let ended_there = ends(Old).filter(|end| **end == node).count() == 1;
        let is_still_there = |way: &Key| other_roads(node).any(|it| it.key() == *way);
        let shown = edits.ways_on(node, Old).iter().filter(is_other_road).map(|way| way.key());
        let shown = shown.filter(|way| ended_there || is_still_there(way));
        let unseen = road.history.roads_left(node).filter(|other| edits.get(*other).is_none());
        shown.chain(unseen).find(|other| !met.contains(other))
    };
    let had = FxHashSet::from_iter(road.nodes(Old).iter().copied());
    // The adiff does not show the roads on a node that was there before.
    let is_new_junction = |node: u64| match had.contains(&node) {
        true => other_roads(node).any(|way| !way.nodes(Old).contains(&node)),
        false => !edits.is_only_on(node, New) || other_roads(node).next().is_some(),
    };
    let line =
        |side: Side| road.side(side).into_iter().flat_map(|side| side.lines.iter().flatten());
    let new_junctions = line(New).filter(|vertex| vertex.node.is_some_and(is_new_junction));
    let new_junctions = Vec::from_iter(new_junctions.filter_map(|vertex| vertex.location));
    let is_made_up_for = |at: Location| {
        new_junctions.iter().any(|&junction| flat_metres(at, junction) <= NEW_JUNCTION_METRES)
    };
    let ends_elsewhere = ends(New).any(|&end| is_new_junction(end));
    let mut left = LeftNode::all(road.nodes(Old), |node| kept.contains(node));
    left.retain(|it| !other_roads(it.node).any(|other| it.is_reached_by(other.nodes(New))));
    let left = FxHashSet::from_iter(left.iter().map(|it| it.node));
    line(Old).find_map(|&Vertex { node, location }| {
        let is_rerouted = |node: &u64| ends_elsewhere && ends(Old).any(|end| end == node);
        let node = node.filter(|node| left.contains(node) && !is_rerouted(node))?;
        let other =
            road_left_at(node).filter(|_| location.is_some_and(|at| !is_made_up_for(at)))?;
        Some(Junction { node, road: other.id })
    })
}
