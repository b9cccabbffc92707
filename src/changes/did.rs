//! Finds what was done to a thing, and where a change lies.
//!
//! A history lacks the versions that were redacted. Most are from before OpenStreetMap changed its
//! licence, so nothing before 2012-09-12 is called `restored`. Nor is a version 2, or an id above one
//! that the changeset created: that may have been made and edited again. All these are `added`. In a
//! backfill, an element whose first two versions were redacted later cannot be told from a restored one.

use rustc_hash::FxHashSet;

use super::direction::has_direction;
use super::edits::{Edits, is_reversed, vertices};
use super::{Change, Did, Kin, Place, Thing, Tie, place};
use crate::base::geometry::{is_area_way, offset};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Kind, Placed, Start, Vertex};
use crate::base::sys::order::set_of;

/// OpenStreetMap's feed begins on 2012-09-12. Earlier edits are known only from its history, of
/// which the change of licence has redacted many versions.
const FEED_BEGINS: i64 = 1_347_408_000;

/// Whether the changeset itself changed the position, the nodes or the members.
pub(super) fn has_new_body(action: &Action) -> bool {
    let body = |side| action.side(side).map(|side| &side.element.body);
    action.is_edit() && !action.has_hidden_side() && body(Old) != body(New)
}

impl<'a> Thing<'a> {
    pub(super) fn new(action: &'a Action) -> Thing<'a> {
        let new = &action.new.element;
        // To be restored, it needs a version that made it and one that deleted it.
        let was_deleted = new.version > 2 && new.author.timestamp.unix() >= FEED_BEGINS;
        let did = match (action.sides(), action.history.start) {
            ((Some(_), Some(_)), _) => None,
            ((_, None), _) => Some(Did::Deleted),
            _ if action.is_creation() => Some(Did::Created),
            (_, Start::Entered) => Some(Did::Entered),
            (_, Start::Unsaid) if was_deleted => Some(Did::Restored),
            _ => Some(Did::Added),
        };
        Thing {
            action,
            did: did.into_iter().collect(),
            origins: Vec::new(),
            successors: Vec::new(),
            neighbours: Vec::new(),
            is_id_reused: false,
            attached: Vec::new(),
            detached: Vec::new(),
            followed: FxHashSet::default(),
            side_effects: Vec::new(),
            family_metres: None,
        }
    }

    /// All but those that depend on its family's shape.
    pub(super) fn add_own_deeds(&mut self, edits: &Edits) {
        let action = self.action;
        // Ids are given out in order, so it may have been made and edited within one change file.
        if self.did.contains(&Did::Restored) && edits.has_created_below(action.key()) {
            self.did.remove(&Did::Restored);
            self.did.insert(Did::Added);
        }
        let is_modified = action.has_both_sides();
        let body = match action.key().kind {
            _ if !is_modified || !has_new_body(action) => None,
            Kind::Node => Some(Did::Moved),
            Kind::Way => self.is_reversed().then_some(Did::Reversed),
            Kind::Relation => {
                let [old, new] = self.kept_members();
                let has_only_followed =
                    !self.followed.is_empty() && old == new && self.changed_members().is_empty();
                (!has_only_followed).then_some(Did::Members)
            }
        };
        self.did.extend(body);
        self.did.extend((!self.side_effects.is_empty()).then_some(Did::Members));
        let has_turned_ground = self.turned_origins().next().is_some();
        self.did.extend(has_turned_ground.then_some(Did::Reversed));
        let is_retagged = (is_modified || self.has_kin()) && !self.real_tag_changes().is_empty();
        self.did.extend(is_retagged.then_some(Did::Retagged));
    }

    /// Of the ground that a way has kept.
    pub fn is_reversed(&self) -> bool {
        !self.is_id_reused && is_reversed(self.action.nodes(Old), self.action.nodes(New))
    }

    /// Those whose ground now runs the other way, where that matters.
    pub(super) fn turned_origins(&self) -> impl Iterator<Item = &Kin<'a>> + use<'a, '_> {
        self.origins.iter().filter(|origin| {
            let mut sides = origin.action.old.iter().chain([&self.action.new]);
            origin.is_turned && sides.all(|side| has_direction(&side.element))
        })
    }

    /// Whether its line is to be compared with what its family had, or has.
    fn has_comparable_line(&self) -> bool {
        let action = self.action;
        let kin = || self.origins.iter().chain(&self.successors);
        let lasts = action.has_both_sides();
        action.key().kind == Kind::Way
            && !action.has_hidden_side()
            && (lasts || kin().any(|kin| matches!(kin.tie, Tie::Piece | Tie::Passed)))
    }
}

impl<'a> Change<'a> {
    pub(super) fn blank(things: Vec<Thing<'a>>) -> Change<'a> {
        let did = set_of(things.iter().flat_map(|thing| &thing.did).copied());
        Change {
            things,
            components: Vec::new(),
            followers: Vec::new(),
            did,
            place: Place::default(),
        }
    }

    /// Of a relation that changed only through its members, or by following them.
    pub(super) fn of_parent(action: &'a Action) -> Change<'a> {
        let did = if has_new_body(action) { Did::Members } else { Did::Reshaped };
        let thing = Thing { did: [did].into(), ..Thing::new(action) };
        Change { place: Place::of_parent(action).or_whole(action), ..Change::blank(vec![thing]) }
    }

    /// Of things that are kin.
    pub(super) fn of(things: Vec<Thing<'a>>, edits: &Edits) -> Change<'a> {
        let mut change = Change::blank(things);
        change.add_shape();
        change.things[0].family_metres = change.length_of_lines(edits);
        change.things.iter().for_each(|thing| add_own_place(&mut change.place, thing));
        if let [only] = &mut change.things[..] {
            let action = only.action;
            if change.did.is_empty() && !action.has_hidden_side() {
                let is_tidied = !has_new_body(action) && !action.tag_changes().is_empty();
                change.did.insert(if is_tidied { Did::Tidied } else { Did::Reshaped });
            }
            only.did.clone_from(&change.did);
        }
        if change.place.is_blank() {
            change.things.iter().for_each(|thing| change.place.add_whole(thing.action));
        }
        change
    }

    /// Before and after, if its things are several lines.
    fn length_of_lines(&self, edits: &Edits) -> Option<[f64; 2]> {
        let is_line = |side: &Placed| {
            let line = vertices(Some(side));
            !line.is_empty()
                && line.iter().all(|it| it.location.is_some())
                && !is_area_way(&side.element)
        };
        let ways = || self.things.iter().map(|thing| thing.action);
        (self.things.len() > 1 && ways().flat_map(Action::visible_sides).all(is_line))
            .then(|| Side::BOTH.map(|side| ways().map(|way| edits.length(way, side)).sum()))
    }

    /// Compares the lines of all its ways together.
    fn add_shape(&mut self) {
        let ways = Vec::from_iter(self.things.iter().filter(|thing| thing.has_comparable_line()));
        let lines = Side::BOTH
            .map(|side| Vec::from_iter(ways.iter().map(|way| vertices(way.action.side(side)))));
        let runs_differently = self.place.add_differences([&lines[Old], &lines[New]]);
        // Ground that came or went with a way is told as that.
        let is_told = self.has(Did::Replaced) || self.has(Did::Created) || self.has(Did::Deleted);
        let is_one_way = self.things.len() == 1;
        if runs_differently && !is_told {
            self.did.insert(if is_shifted(&lines) { Did::Moved } else { Did::Reshaped });
        } else if is_one_way && !self.has(Did::Reversed) && lines[Old] != lines[New] {
            self.did.insert(Did::Nodes);
        }
        if !is_one_way {
            add_cuts(&mut self.place, &lines);
        }
    }
}

/// Adds where a thing changed, apart from a way's line.
fn add_own_place<'a>(place: &mut Place<'a>, thing: &Thing<'a>) {
    let action = thing.action;
    let is_partial =
        |did: &Did| matches!(did, Did::Split | Did::Joined | Did::Passed | Did::Members);
    if !thing.did.iter().all(is_partial) || action.has_hidden_side() {
        place.add_whole(action);
    } else if thing.did.contains(&Did::Members) {
        let mut changed = FxHashSet::from_iter(thing.changed_members().into_keys());
        changed.extend(thing.reordered_members());
        changed.extend(thing.side_effects.iter().map(|effect| effect.member()));
        for side in Side::BOTH {
            let members = action.side(side).into_iter().flat_map(place::members);
            members
                .filter(|(key, _)| changed.contains(key))
                .for_each(|(_, line)| place.add_line(side, line));
        }
    }
}

/// Adds the nodes at which ways end on one side alone.
fn add_cuts(place: &mut Place, lines: &[Vec<&[Vertex]>; 2]) {
    let ends = |side: Side| {
        lines[side].iter().flat_map(|line| line.first().into_iter().chain(line.last()))
    };
    for side in Side::BOTH {
        let kept = FxHashSet::from_iter(ends(side.other()).map(|end| end.node));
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
