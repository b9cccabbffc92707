//! What the ground and the tags that went between objects make of them. A way keeps its identity
//! unless much of it changed hands.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::Edits;
use super::ground::{REAL_METRES, way_length};
use super::lineage::{Ground, Lineage, both_stay};
use super::tags::main_tag;
use super::{Did, Kin, Thing, Tie, redrawn, replacement};
use crate::geometry::{Shape, is_area_way};
use crate::model::{Action, Key, Placed};

/// From this share of its length on, a way has gone to others, or come from them.
const MOST: f64 = 0.5;
/// The same for an area's outline, of which the walls between the pieces do not pass.
const MOST_OF_AN_OUTLINE: f64 = 0.25;

pub(super) type Things<'a> = FxHashMap<Key, Thing<'a>>;

/// Ground that went between two ways, the old one first.
struct Handover<'a> {
    ways: [&'a Action; 2],
    ground: Ground,
    /// How many stretches went as they were.
    stretches: usize,
    /// Only their places tie them, and neither is split or joined otherwise.
    is_redrawn: bool,
}

/// The objects that came from others, passed into them, or only gave or took a few metres.
pub(super) fn find<'a>(edits: &Edits<'a>) -> Things<'a> {
    let (real, slight) = handovers(edits);
    let shares = Shares::of(&real);
    let mut things = Things::default();
    for handover in &real {
        let metres = handover.ground.metres.min(way_length(handover.ways[1], 1));
        let (tie, did) = shares.tie(handover);
        let is_turned = handover.is_turned();
        relate(&mut things, handover.ways, &did, |action| Kin {
            action,
            tie,
            metres,
            is_turned,
            successor: None,
        });
    }
    for thing in things.values_mut() {
        shares.settle(thing);
    }
    for (from, to) in replacement::find(edits, |action, side| is_free(&things, action, side)) {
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

/// Those that make ways kin, and the slight ones.
fn handovers<'a>(edits: &Edits<'a>) -> (Vec<Handover<'a>>, Vec<Handover<'a>>) {
    let lineage = Lineage::of(edits);
    let mut by_place = redrawn::find(edits, &lineage);
    let ways = |(from, to)| edits.get(from).zip(edits.get(to)).map(<[_; 2]>::from);
    let by_nodes = lineage.links.iter().filter_map(|(&key, link)| {
        let ways = ways(key)?;
        let mut ground = by_place.remove(&key).unwrap_or_default();
        // Between ways that both stay, nodes may change hands while each line lies as it did.
        if !both_stay(ways) {
            ground = if link.recut.metres > ground.metres { link.recut } else { ground };
            ground.metres += link.whole.metres;
            ground.turned_metres += link.whole.turned_metres;
        }
        Some(Handover { ways, ground, stretches: link.stretches, is_redrawn: false })
    });
    let (mut real, slight): (Vec<_>, Vec<_>) = by_nodes.partition(Handover::is_real);
    real.extend(by_place.into_iter().filter_map(|(key, ground)| {
        let handover = Handover { ways: ways(key)?, ground, stretches: 0, is_redrawn: true };
        Some(Handover { is_redrawn: !handover.goes_on(), ..handover })
    }));
    let sides = |handover: &Handover| [0, 1].map(|side| (handover.ways[side].key(), side));
    let cut = FxHashSet::from_iter(real.iter().filter(|it| !it.is_redrawn).flat_map(sides));
    for handover in &mut real {
        handover.is_redrawn &= !sides(handover).iter().any(|side| cut.contains(side));
    }
    (real, slight)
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
    thing(things, from).heirs.push(kin(to));
    thing(things, from).did.extend(did);
    thing(things, to).origins.push(kin(from));
    thing(things, to).did.extend(did);
}

fn replace<'a>(things: &mut Things<'a>, from: &'a Action, to: &'a Action) {
    thing(things, from).heirs.retain(|heir| heir.action.key() != to.key());
    thing(things, to).origins.retain(|origin| origin.action.key() != from.key());
    for piece in thing(things, from).heirs.clone() {
        let origins = thing(things, piece.action).origins.iter_mut();
        for origin in origins.filter(|origin| origin.action.key() == from.key()) {
            origin.successor = Some(to);
        }
    }
    let kind = from.side(0).and_then(|old| main_tag(&old.element));
    let was_there =
        kind.zip(to.side(0)).is_some_and(|(kind, old)| old.element.tags.get(kind.0).is_some());
    let tie = if was_there { Tie::Host } else { Tie::Successor };
    let kin = |action| Kin { action, tie, metres: 0.0, is_turned: false, successor: None };
    relate(things, [from, to], &[Did::Replaced], kin);
    thing(things, from).did.remove(&Did::Deleted);
    thing(things, to).did.remove(&Did::Created);
}

/// Whether a side may still be paired with another object: none of its kin is a thing of its kind.
fn is_free(things: &Things, action: &Action, side: usize) -> bool {
    let Some(thing) = things.get(&action.key()) else { return true };
    let key = action.side(side).and_then(|side| main_tag(&side.element)).map(|tag| tag.0);
    let is_of_its_kind = |kin: &Kin| {
        let theirs = kin.action.side(1 - side);
        key.zip(theirs).is_none_or(|(key, theirs)| theirs.element.tags.get(key).is_some())
    };
    let came_or_went = [Did::Deleted, Did::Created][side];
    thing.did.contains(&came_or_went) || !thing.kin(side).iter().any(is_of_its_kind)
}

fn area(way: &Action, side: usize) -> Option<&Placed> {
    way.side(side).filter(|side| is_area_way(&side.element))
}

fn is_most(metres: f64, way: &Action, side: usize) -> bool {
    metres >= way_length(way, side) * area(way, side).map_or(MOST, |_| MOST_OF_AN_OUTLINE)
}

impl Handover<'_> {
    /// Whether the way that came or went meets the one that stays end to end, as a piece of it would.
    fn goes_on(&self) -> bool {
        let ends = |nodes: &[u64]| [nodes.first().copied(), nodes.last().copied()];
        [0, 1].into_iter().any(|side| {
            let [ours, theirs] = self.ways.map(|way| ends(way.nodes(side)));
            ours.iter().flatten().any(|end| theirs.contains(&Some(*end)))
        })
    }

    /// A few metres that a way took in by merging nodes have no direction to speak of.
    fn is_turned(&self) -> bool {
        let is_merged = self.ways[1].old.is_some() && self.stretches == 0;
        self.ground.is_turned() && !(is_merged && self.ground.metres < REAL_METRES)
    }

    /// Otherwise a junction slid, or a border between areas moved.
    fn is_real(&self) -> bool {
        let is_much_of = |side: usize| {
            let way = self.ways[side];
            let is_most_stretches = 2 * self.stretches >= way.nodes(side).len();
            way.side(1 - side).is_none()
                && (is_most(self.ground.metres, way, side) || is_most_stretches)
        };
        let is_much = is_much_of(0) || is_much_of(1);
        match [0, 1].map(|side| area(self.ways[side], side)) {
            [None, None] => is_much || self.ground.metres >= REAL_METRES,
            // Neighbours share walls too.
            [Some(old), Some(new)] => is_much && Shape::of(old).overlap(&Shape::of(new)) > MOST,
            _ => is_much,
        }
    }
}

/// By way and side: the metres that it gave or took, and to or from how many others.
struct Shares(FxHashMap<(Key, usize), (f64, usize)>);

impl Shares {
    fn of(handovers: &[Handover]) -> Shares {
        let mut all = FxHashMap::<_, (f64, usize)>::default();
        for Handover { ways, ground, .. } in handovers {
            for side in [0, 1] {
                let (metres, count) = all.entry((ways[side].key(), side)).or_default();
                *metres += ground.metres;
                *count += 1;
            }
        }
        Shares(all)
    }

    fn get(&self, way: &Action, side: usize) -> (f64, usize) {
        self.0.get(&(way.key(), side)).copied().unwrap_or_default()
    }

    fn has_mostly_passed(&self, way: &Action, side: usize) -> bool {
        let (metres, count) = self.get(way, side);
        count > 0 && is_most(metres, way, side)
    }

    /// Whether its line went to others, and only its id to what it is now.
    fn is_id_reused(&self, way: &Action) -> bool {
        let (passed, _) = self.get(way, 0);
        let kept = way_length(way, 0) - passed;
        let has_old_stretch = || {
            let old = FxHashSet::from_iter(super::stretches(way.nodes(0)));
            super::stretches(way.nodes(1)).any(|stretch| old.contains(&stretch))
        };
        way.side(1).is_some()
            && passed > kept
            && kept < REAL_METRES.min(way_length(way, 1) / 4.0)
            && !has_old_stretch()
    }

    /// Whether this side is made up of ground that other ways have on the other side.
    fn is_made_of_others(&self, way: &Action, side: usize) -> bool {
        self.has_mostly_passed(way, side)
            && (way.side(1 - side).is_none() || self.is_id_reused(way))
    }

    fn tie(&self, Handover { ways: [from, to], is_redrawn, .. }: &Handover) -> (Tie, Vec<Did>) {
        let is_used_up = self.is_made_of_others(from, 0);
        let is_piece = self.is_made_of_others(to, 1);
        let has_more_heirs = self.get(from, 0).1 > 1;
        let has_more_origins = self.get(to, 1).1 > 1;
        let is_split = has_more_heirs && is_used_up || is_piece && !is_used_up;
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
        thing.is_id_reused = self.is_id_reused(way);
        thing.did.extend(thing.is_id_reused.then_some(Did::Created));
        for (side, did) in [(0, Did::Deleted), (1, Did::Created)] {
            if self.has_mostly_passed(way, side) {
                thing.did.remove(&did);
            }
        }
    }
}
