//! Which way came from which: a stretch that one lost and another gained ties the two together.

use std::collections::{BTreeMap, VecDeque};
use std::iter::repeat;

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::{Edits, MAX_SHARERS, Stretch, ends, length, stretch_of, stretches, vertices};
use super::ground::agreement;
use super::tags::{is_bare, is_bookkeeping, is_main_key, main_tag};
use crate::base::geometry::{flat_metres, is_area_way, metres_to_segment};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Key, Location, Vertex};

/// Bounds the search for the pieces of one stretch.
const MAX_SEARCHED_NODES: usize = 4000;
/// A stretch that is shorter than its pieces were by more is a short cut, as across a roundabout.
const MAX_DETOUR: f64 = 1.3;

/// Some length that went from one way's old side to another's new side.
#[derive(Clone, Copy, Default)]
pub struct Ground {
    pub metres: f64,
    /// Of those, how many now run the other way.
    pub turned_metres: f64,
}

impl Ground {
    pub fn is_turned(&self) -> bool {
        self.turned_metres > self.metres / 2.0
    }

    pub fn add(&mut self, metres: f64, is_turned: bool) {
        self.metres += metres;
        self.turned_metres += if is_turned { metres } else { 0.0 };
    }
}

/// What nodes tell of two ways.
#[derive(Clone, Copy, Default)]
pub struct Link {
    /// How many stretches went as they were, and their ground.
    pub stretches: usize,
    pub whole: Ground,
    /// The ground that went through other nodes, as far as the nodes around it tell.
    pub recut: Ground,
}

/// By the way that lost the ground, and the one that gained it.
pub type Links = BTreeMap<(Key, Key), Link>;

/// The key of a link, from a way as it is on `side` and one as it is on the other.
pub fn pair(way: &Action, side: Side, other: &Action) -> (Key, Key) {
    if side == Old { (way.key(), other.key()) } else { (other.key(), way.key()) }
}

/// Of the way that lost some ground, and the one that gained it.
pub fn both_stay([from, to]: [&Action; 2]) -> bool {
    from.side(New).is_some() && to.side(Old).is_some()
}

#[derive(Default)]
pub struct Lineage {
    pub links: Links,
    /// The stretches that went as they were to a new way or from a deleted one, each with its way.
    pub traced: FxHashSet<(Key, Stretch)>,
}

/// A stretch of a way that its other side lacks.
#[derive(Clone, Copy)]
struct Piece<'a> {
    way: &'a Action,
    ends: &'a [Vertex],
    /// The way runs along it more than once, and so perhaps in both directions.
    is_repeated: bool,
}

impl Lineage {
    pub fn of(edits: &Edits) -> Lineage {
        let mut lineage = Lineage::default();
        let pieces = Side::BOTH.map(|side| pieces(edits, side));
        lineage.find_moved(edits, &pieces);
        for finer in Side::BOTH {
            lineage.find_recut(edits, &pieces, finer);
            lineage.find_by_ends(edits, finer);
        }
        lineage
    }

    fn trace(&mut self, piece: &Piece) {
        self.traced.extend(stretch_of(piece.ends).map(|stretch| (piece.way.key(), stretch)));
    }

    /// Stretches that went to another way as they were.
    fn find_moved(&mut self, edits: &Edits, [lost, gained]: &[Pieces; 2]) {
        let mut moved = BTreeMap::<(Key, Key), Vec<[Piece; 2]>>::new();
        for (stretch, losers) in lost {
            let gainers = gained.get(stretch).map_or(&[][..], Vec::as_slice);
            for (&loser, &gainer) in losers.iter().flat_map(|it| repeat(it).zip(gainers)) {
                if !is_outdone([loser, gainer], [losers, gainers]) {
                    moved
                        .entry(pair(loser.way, Old, gainer.way))
                        .or_default()
                        .push([loser, gainer]);
                }
            }
        }
        for ((from, to), pieces) in moved {
            let Some((loser, gainer)) = edits.get(from).zip(edits.get(to)) else { continue };
            let is_all_of = |way: &Action, side: Side| {
                way.side(side.other()).is_none() && pieces.len() + 1 >= way.nodes(side).len()
            };
            if are_kindred(loser, gainer) || is_all_of(loser, Old) || is_all_of(gainer, New) {
                let mut link = Link { stretches: pieces.len(), ..Link::default() };
                for [old, new] in &pieces {
                    let is_turned = old.ends[0].node != new.ends[0].node;
                    let metres = length(old.ends).max(length(new.ends));
                    link.whole.add(metres, is_turned && !old.is_repeated && !new.is_repeated);
                    if !both_stay([loser, gainer]) {
                        self.trace(old);
                        self.trace(new);
                    }
                }
                self.links.insert((from, to), link);
            }
        }
    }

    /// A split at new nodes, or a join that removes nodes. `finer` is the side that has those nodes.
    fn find_recut(&mut self, edits: &Edits, pieces: &[Pieces; 2], finer: Side) {
        let mut steps = Steps::default();
        for (&[a, b], ways) in &pieces[finer] {
            if edits.is_only_on(a, finer) || edits.is_only_on(b, finer) {
                for (from, to) in [(a, b), (b, a)] {
                    let known = steps.entry(from).or_default();
                    let room = (2 * MAX_SHARERS).saturating_sub(known.len());
                    known.extend(ways.iter().take(room).map(|piece| (to, *piece)));
                }
            }
        }
        let can_be_cut = |stretch: &Stretch| {
            stretch.iter().all(|node| steps.contains_key(node))
                && !pieces[finer].contains_key(stretch)
        };
        for (&stretch, wholes) in
            pieces[finer.other()].iter().filter(|(stretch, _)| can_be_cut(stretch))
        {
            for whole in wholes {
                let Some(line) = ends(whole.ends) else { continue };
                let is_own = |way: &Action| way.key() == whole.way.key();
                let search = |allows: &dyn Fn(&Action) -> bool| {
                    path(&steps, stretch, line, allows, |node| edits.is_only_on(node, finer))
                };
                let found = search(&is_own)
                    .or_else(|| search(&|way| is_own(way) || are_kindred(way, whole.way)));
                let Some(found) = found else { continue };
                let drawn = found.iter().map(|piece| length(piece.ends)).sum::<f64>();
                if finer == Old && drawn > MAX_DETOUR * length(whole.ends) {
                    continue;
                }
                // Where nodes moved too, the way's own pieces may make up for all of the stretch.
                let own = found.iter().filter(|piece| is_own(piece.way));
                let rest = length(whole.ends) - own.map(|piece| length(piece.ends)).sum::<f64>();
                for piece in found.iter().filter(|piece| !is_own(piece.way)) {
                    let is_turned = ends(piece.ends).is_some_and(|it| agreement(it, line) < 0.0);
                    let link = self.links.entry(pair(piece.way, finer, whole.way)).or_default();
                    link.recut.add(length(piece.ends).min(rest.max(0.0)), is_turned);
                }
            }
        }
    }

    /// A piece that was redrawn too still runs from where its way now ends to where that ended.
    fn find_by_ends(&mut self, edits: &Edits, finer: Side) {
        let mut linked = FxHashMap::<Key, f64>::default();
        for (&(from, to), link) in &self.links {
            *linked.entry([from, to][finer]).or_default() += link.whole.metres + link.recut.metres;
        }
        for piece in edits.redrawn_ways().filter(|way| way.side(finer.other()).is_none()) {
            let &[first, .., last] = piece.nodes(finer) else { continue };
            for (far, near) in [(first, last), (last, first)] {
                let ends_at =
                    |nodes: &[u64], node| [nodes.first(), nodes.last()].contains(&Some(&node));
                for way in edits.ways_on(far, finer.other()) {
                    if ends_at(way.nodes(finer.other()), far)
                        && ends_at(way.nodes(finer), near)
                        && !way.nodes(finer).contains(&far)
                        && are_kindred(way, piece)
                    {
                        let is_turned = (far == last) != way.nodes(finer.other()).ends_with(&[far]);
                        let given_up = edits.length(way, finer.other()) - edits.length(way, finer);
                        let linked = linked.entry(piece.key()).or_default();
                        let link = self.links.entry(pair(piece, finer, way)).or_default();
                        let rest = edits.length(piece, finer) - *linked;
                        let metres =
                            rest.min(given_up - link.whole.metres - link.recut.metres).max(0.0);
                        link.recut.add(metres, is_turned);
                        *linked += metres;
                    }
                }
            }
        }
    }
}

type Pieces<'a> = BTreeMap<Stretch, Vec<Piece<'a>>>;
type Steps<'a> = FxHashMap<u64, Vec<(u64, Piece<'a>)>>;

fn pieces<'a>(edits: &Edits<'a>, side: Side) -> Pieces<'a> {
    let mut all = Pieces::new();
    // Most changesets only add or only remove, and then nothing has passed between ways.
    if edits.redrawn_ways().all(|way| way.side(side.other()).is_none()) {
        return all;
    }
    for way in edits.redrawn_ways() {
        let mut known = FxHashSet::from_iter(stretches(way.nodes(side.other())));
        let mut seen = FxHashSet::default();
        let repeated =
            FxHashSet::from_iter(stretches(way.nodes(side)).filter(|it| !seen.insert(*it)));
        for (stretch, ends) in stretches(way.nodes(side)).zip(vertices(way.side(side)).windows(2)) {
            if known.insert(stretch) {
                let ways = all.entry(stretch).or_default();
                let piece = Piece { way, ends, is_repeated: repeated.contains(&stretch) };
                ways.extend((ways.len() < MAX_SHARERS).then_some(piece));
            }
        }
    }
    all
}

/// Where ways lie on each other, each goes on in the one that is most like it. Only one that came
/// or went may also be the double of another of its kind.
fn is_outdone(both: [Piece; 2], rivals: [&[Piece]; 2]) -> bool {
    let shared_tags = |[loser, gainer]: [Piece; 2]| {
        let old = loser.way.old.iter().flat_map(|old| old.element.tags.iter());
        old.filter(|(key, value)| gainer.way.new.element.tags.get(key) == Some(value)).count()
    };
    Side::BOTH.into_iter().filter(|&side| rivals[side].len() > 1).any(|side| {
        let with = |rival| if side == Old { [rival, both[New]] } else { [both[Old], rival] };
        let is_double = both[side].way.side(side.other()).is_none()
            && are_kindred(both[Old].way, both[New].way);
        !is_double && rivals[side].iter().any(|&rival| shared_tags(with(rival)) > shared_tags(both))
    })
}

/// The pieces that lead from one end of a stretch to the other, near its `line`.
fn path<'a>(
    steps: &Steps<'a>,
    [start, goal]: Stretch,
    line: [Location; 2],
    allows: &dyn Fn(&Action) -> bool,
    may_pass: impl Fn(u64) -> bool,
) -> Option<Vec<Piece<'a>>> {
    let reach = 10.0 + flat_metres(line[0], line[1]) / 2.0;
    let is_near =
        |end: &Vertex| end.location.is_some_and(|at| metres_to_segment(at, line) <= reach);
    let mut came_by = FxHashMap::default();
    let mut queue = VecDeque::from([start]);
    while !came_by.contains_key(&goal) && came_by.len() < MAX_SEARCHED_NODES {
        let node = queue.pop_front()?;
        for &(next, piece) in steps.get(&node).into_iter().flatten() {
            let is_open =
                next != start && !came_by.contains_key(&next) && (next == goal || may_pass(next));
            if is_open && piece.ends.iter().all(is_near) && allows(piece.way) {
                came_by.insert(next, (node, piece));
                queue.push_back(next);
            }
        }
    }
    let back = std::iter::successors(Some(came_by.get(&goal)?), |(node, _)| came_by.get(node));
    Some(back.map(|(_, piece)| *piece).collect())
}

/// Whether two ways could be pieces of one thing. Areas that both stay only moved their border.
fn are_kindred(a: &Action, b: &Action) -> bool {
    let sides =
        |way| <[_; 2]>::from(Action::sides(way)).into_iter().flatten().map(|side| &side.element);
    let is_lasting_area = |way| sides(way).filter(|side| is_area_way(side)).count() == 2;
    let has_kind = sides(a).chain(sides(b)).any(|side| main_tag(side).is_some());
    let tells = |key: &str| if has_kind { is_main_key(key) } else { !is_bookkeeping(key) };
    let mut keys =
        sides(a).flat_map(|side| side.tags.iter()).map(|tag| tag.0).filter(|key| tells(key));
    !(is_lasting_area(a) && is_lasting_area(b))
        && (is_bare(a) && is_bare(b)
            || keys.any(|key| sides(b).any(|side| side.tags.get(key).is_some())))
}
