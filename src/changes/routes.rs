//! What splits and joins did to a route besides giving it other members.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Thing;
use super::edits::Edits;
use super::ground::REAL_METRES;
use super::kinship::Things;
use super::tags::is_track_role;
use crate::base::model::Side::{self, Old};
use crate::base::model::{Key, Kind, Placed, Vertex};

pub enum SideEffect {
    /// This piece does not meet its neighbour in the list.
    OutOfOrder(Key),
    /// This member now covers ground of ways that were not on the route.
    Longer(Key, f64),
    /// Ground of this member went to ways that are not on the route.
    Shorter(Key, f64),
}

impl SideEffect {
    pub fn member(&self) -> Key {
        let (Self::OutOfOrder(key) | Self::Longer(key, _) | Self::Shorter(key, _)) = self;
        *key
    }
}

/// The ways that a route runs along, in order.
fn track(route: &Placed) -> Vec<(Key, &[Vertex])> {
    let members = route.element.members().iter().zip(&route.lines);
    let ways = members.filter(|(it, _)| it.key().kind == Kind::Way && is_track_role(it.role()));
    ways.map(|(member, line)| (member.key(), &line[..])).collect()
}

pub(super) fn side_effects(route: &Thing, things: &Things, edits: &Edits) -> Vec<SideEffect> {
    let is_route = |side: &&Placed| side.element.tags.get("type") == Some("route");
    let [Some(old), Some(new)] = Side::BOTH.map(|side| route.action.side(side).filter(is_route))
    else {
        return Vec::new();
    };
    let tracks = [track(old), track(new)];
    let has_kin = |key: &Key| things.get(key).is_some_and(Thing::has_kin);
    if !tracks.iter().flatten().any(|(key, _)| has_kin(key)) {
        return Vec::new();
    }
    let members = tracks.each_ref().map(|track| FxHashSet::from_iter(track.iter().map(|it| it.0)));
    let mut effects = Vec::new();
    for side in Side::BOTH {
        let is_on_other_side = |key: Key| members[side.other()].contains(&key);
        let mut seen = FxHashSet::default();
        // A member that was put in or taken out on purpose is told as that.
        let ways = tracks[side].iter().filter(|(key, _)| {
            (is_on_other_side(*key) || route.followed.contains(key)) && seen.insert(*key)
        });
        for way in ways.filter_map(|(key, _)| things.get(key)) {
            let metres = foreign_metres(way, side, edits, is_on_other_side);
            let effect = if side == Old { SideEffect::Shorter } else { SideEffect::Longer };
            effects.extend((metres > 0.0).then(|| effect(way.action.key(), metres)));
        }
    }
    let [before, after] = tracks.each_ref().map(|track| gaps(track));
    let is_ours = |gap: &&[Key; 2]| gap.iter().any(has_kin);
    // Ground that it gained or lost may leave a gap in any order.
    if effects.is_empty()
        && route.changed_members().is_empty()
        && after.iter().filter(is_ours).count() > before.iter().filter(is_ours).count()
    {
        let pieces = after.difference(&before).flatten().copied();
        let piece = pieces.filter(has_kin).min_by_key(|key| members[Old].contains(key));
        effects.extend(piece.map(SideEffect::OutOfOrder));
    }
    effects
}

/// How much of a member on `side` belongs on the other side to ways that are no members there.
fn foreign_metres(way: &Thing, side: Side, edits: &Edits, is_member: impl Fn(Key) -> bool) -> f64 {
    let kin = way.kin(side).iter().filter(|kin| kin.tie.is_of_lines());
    let of_others = kin.clone().filter(|kin| !is_member(kin.action.key())).map(|kin| kin.metres);
    let stood_alone = !is_member(way.action.key()) && way.action.side(side.other()).is_some();
    let own = edits.length(way.action, side) - kin.map(|kin| kin.metres).sum::<f64>();
    of_others.sum::<f64>() + if stood_alone && own >= REAL_METRES { own } else { 0.0 }
}

/// The neighbours in the list that share no node.
fn gaps(track: &[(Key, &[Vertex])]) -> BTreeSet<[Key; 2]> {
    let is_gap = |a: &[Vertex], b: &[Vertex]| {
        let ends = |line: &[Vertex]| [line[0], line[line.len() - 1]];
        let ends_on = |line, other: &[Vertex]| ends(line).iter().any(|end| other.contains(end));
        !a.is_empty() && !b.is_empty() && !ends_on(a, b) && !ends_on(b, a)
    };
    let gaps = track.windows(2).filter(|pair| is_gap(pair[0].1, pair[1].1));
    gaps.map(|pair| [pair[0].0, pair[1].0]).collect()
}
