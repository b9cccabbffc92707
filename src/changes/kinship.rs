//! What the ground and the tags that went between objects make of them. A way keeps its identity
//! unless much of it changed hands.
//!
//! Where under 25 m go from one way to another, as when a junction slides, each is only reshaped. A way
//! counts as created if under half of it came from others, and as deleted if under half passed to them.
//! An editor may give a way's id to a new piece, and its line to a new id. That is `replaced` and
//! `created`, and renames nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::{Edits, stretches};
use super::ground::REAL_METRES;
use super::handover::{self, Handover, is_most};
use super::tags::main_tag;
use super::{Did, Kin, Thing, Tie, replacement};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Key};

pub(super) type Things<'a> = FxHashMap<Key, Thing<'a>>;

/// The objects that came from others, passed into them, or only gave or took a few metres.
pub(super) fn find<'a>(edits: &Edits<'a>) -> Things<'a> {
    let (mut real, slight) = handover::find(edits);
    real.retain(|handover| !handover.ways[Old].history.is_lost);
    let shares = Shares::of(&real, edits);
    let mut things = Things::default();
    for handover in &real {
        let metres = handover.ground.metres.min(edits.length(handover.ways[New], New));
        let (tie, did) = shares.tie(handover);
        let is_turned = handover.is_turned(edits);
        relate(&mut things, handover.ways, &did, |action| Kin {
            action,
            tie,
            metres,
            is_turned,
            replacement: None,
        });
    }
    for thing in things.values_mut() {
        shares.settle(thing);
    }
    let outlines = replacement::outlines(edits);
    let is_outline = FxHashSet::from_iter(outlines.iter().map(|(way, _)| *way));
    let others = replacement::find(edits, |action, side| {
        let is_settled = action.history.is_lost || is_outline.contains(&action.key());
        !(side == Old && is_settled) && is_free(&things, action, side)
    });
    for (from, to) in others.into_iter().chain(outlines) {
        if let Some((from, to)) = edits.get(from).zip(edits.get(to)) {
            replace(&mut things, from, to);
        }
    }
    for Handover { ways: [from, to], .. } in slight {
        thing(&mut things, from).neighbours.push(to);
        thing(&mut things, to).neighbours.push(from);
    }
    things
}

fn thing<'a, 'b>(things: &'b mut Things<'a>, action: &'a Action) -> &'b mut Thing<'a> {
    things.entry(action.key()).or_insert_with(|| Thing::new(action))
}

fn relate<'a>(
    things: &mut Things<'a>,
    [from, to]: [&'a Action; 2],
    did: &[Did],
    kin: impl Fn(&'a Action) -> Kin<'a>,
) {
    thing(things, from).successors.push(kin(to));
    thing(things, from).did.extend(did);
    thing(things, to).origins.push(kin(from));
    thing(things, to).did.extend(did);
}

fn replace<'a>(things: &mut Things<'a>, from: &'a Action, to: &'a Action) {
    thing(things, from).successors.retain(|successor| successor.action.key() != to.key());
    thing(things, to).origins.retain(|origin| origin.action.key() != from.key());
    for piece in thing(things, from).successors.clone() {
        let origins = thing(things, piece.action).origins.iter_mut();
        for origin in origins.filter(|origin| origin.action.key() == from.key()) {
            origin.replacement = Some(to);
        }
    }
    let kind = from.side(Old).and_then(|old| main_tag(&old.element));
    let was_there =
        kind.zip(to.side(Old)).is_some_and(|(kind, old)| old.element.tags.get(kind.0).is_some());
    let tie = if was_there { Tie::Host } else { Tie::Replacement };
    let kin = |action| Kin { action, tie, metres: 0.0, is_turned: false, replacement: None };
    relate(things, [from, to], &[Did::Replaced], kin);
    thing(things, from).did.remove(&Did::Deleted);
    thing(things, to).did.remove(&Did::Created);
}

/// Whether a side may still be paired with another object: none of its kin is a thing of its kind.
fn is_free(things: &Things, action: &Action, side: Side) -> bool {
    let Some(thing) = things.get(&action.key()) else { return true };
    let key = action.side(side).and_then(|side| main_tag(&side.element)).map(|tag| tag.0);
    let is_of_its_kind = |kin: &Kin| {
        let theirs = kin.action.side(side.other());
        key.zip(theirs).is_none_or(|(key, theirs)| theirs.element.tags.get(key).is_some())
    };
    let came_or_went = [Did::Deleted, Did::Created][side];
    thing.did.contains(&came_or_went) || !thing.kin(side).iter().any(is_of_its_kind)
}

/// What one side of a way gave to others, or took from them.
#[derive(Clone, Copy, Default)]
struct Share {
    metres: f64,
    /// How many they are.
    count: usize,
    /// It is most of that side.
    is_most: bool,
}

struct Shares {
    /// By way and side.
    all: FxHashMap<(Key, Side), Share>,
    reused_ids: FxHashSet<Key>,
}

/// Whether a way that gave `passed` metres to others kept only its id.
fn is_id_reused(way: &Action, passed: f64, edits: &Edits) -> bool {
    let kept = edits.length(way, Old) - passed;
    let has_old_stretch = || {
        let old = FxHashSet::from_iter(stretches(way.nodes(Old)));
        stretches(way.nodes(New)).any(|stretch| old.contains(&stretch))
    };
    way.side(New).is_some()
        && passed > kept
        && kept < REAL_METRES.min(edits.length(way, New) / 4.0)
        && !has_old_stretch()
}

impl Shares {
    fn of(handovers: &[Handover], edits: &Edits) -> Shares {
        let mut all = FxHashMap::<_, Share>::default();
        for handover in handovers {
            for (side, way) in Side::BOTH.into_iter().zip(handover.ways) {
                let share = all.entry((way.key(), side)).or_default();
                share.metres += handover.metres_of(side);
                share.count += 1;
                share.is_most = is_most(share.metres, way, side, edits);
            }
        }
        let is_reused = |&(&(key, side), share): &(&(Key, Side), &Share)| {
            side == Old && edits.get(key).is_some_and(|way| is_id_reused(way, share.metres, edits))
        };
        let reused_ids = all.iter().filter(is_reused).map(|((key, _), _)| *key).collect();
        Shares { all, reused_ids }
    }

    fn get(&self, way: &Action, side: Side) -> Share {
        self.all.get(&(way.key(), side)).copied().unwrap_or_default()
    }

    /// Whether this side is made up of ground that other ways have on the other side.
    fn is_made_of_others(&self, way: &Action, side: Side) -> bool {
        self.get(way, side).is_most
            && (way.side(side.other()).is_none() || self.reused_ids.contains(&way.key()))
    }

    fn tie(&self, Handover { ways: [from, to], is_redrawn, .. }: &Handover) -> (Tie, Vec<Did>) {
        let is_used_up = self.is_made_of_others(from, Old);
        let is_piece = self.is_made_of_others(to, New);
        let has_more_successors = self.get(from, Old).count > 1;
        let has_more_origins = self.get(to, New).count > 1;
        let is_split = has_more_successors && is_used_up || is_piece && !is_used_up;
        let is_join = has_more_origins && is_piece || is_used_up && !is_piece && to.old.is_some();
        match (is_split, is_join) {
            _ if *is_redrawn => (Tie::Redrawn, vec![Did::Replaced]),
            (true, true) => (Tie::Piece, vec![Did::Split, Did::Joined]),
            (true, false) => (Tie::Piece, vec![Did::Split]),
            (false, true) => (Tie::Piece, vec![Did::Joined]),
            (false, false) if is_used_up => (Tie::Redrawn, vec![Did::Replaced]),
            (false, false) => (Tie::Passed, vec![Did::Passed]),
        }
    }

    /// A way counts as deleted or created only if most of its ground went or came with it.
    fn settle(&self, thing: &mut Thing) {
        let way = thing.action;
        thing.is_id_reused = self.reused_ids.contains(&way.key());
        thing.did.extend(thing.is_id_reused.then_some(Did::Created));
        for (side, did) in [(Old, Did::Deleted), (New, Did::Created)] {
            if self.get(way, side).is_most {
                thing.did.remove(&did);
            }
        }
    }
}
