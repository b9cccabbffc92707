//! Which way came from which: a stretch that one lost and another gained ties the two together.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::{Edits, MAX_SHARERS, Stretch, ends, stretches, vertices};
use super::tags::{is_bare, is_bookkeeping, is_main_key, main_tag};
use crate::geometry::{flat_metres, is_area_way, metres_to_segment};
use crate::model::{Action, Key, Location, Vertex};

/// A node this near to a stretch was put on it, and does not reshape it.
const ON_LINE_METRES: f64 = 0.5;
/// Bounds the search for the pieces of one stretch.
const MAX_SEARCHED_NODES: usize = 4000;
/// What a stretch counts for if its ends have no position.
const USUAL_METRES: f64 = 10.0;

#[derive(Default)]
pub struct Lineage {
    /// From an old side to a new one: the metres that passed, or infinity for a replacement.
    pub links: BTreeMap<(Key, Key), f64>,
    /// Stretches that were only cut at new nodes, and their pieces. A join's count likewise.
    pub recut: FxHashSet<Stretch>,
}

/// A stretch of a way that its other side lacks.
#[derive(Clone, Copy)]
struct Piece<'a> {
    way: &'a Action,
    ends: &'a [Vertex],
}

pub fn length(line: &[Vertex]) -> f64 {
    line.windows(2).map(|pair| ends(pair).map_or(USUAL_METRES, |[a, b]| flat_metres(a, b))).sum()
}

impl Lineage {
    pub fn of(edits: &Edits) -> Lineage {
        let (mut lineage, pieces) = (Lineage::default(), [0, 1].map(|side| pieces(edits, side)));
        let mut moved = BTreeMap::<(Key, Key), (f64, usize)>::new();
        for (stretch, losers) in &pieces[0] {
            for gainer in pieces[1].get(stretch).into_iter().flatten() {
                for loser in losers {
                    let (metres, count) =
                        moved.entry((loser.way.key(), gainer.way.key())).or_default();
                    (*metres, *count) = (*metres + length(loser.ends), *count + 1);
                }
            }
        }
        for ((from, to), (metres, count)) in moved {
            let Some((loser, gainer)) = edits.get(from).zip(edits.get(to)) else { continue };
            let is_all_of = |way: &Action, side: usize| {
                way.side(1 - side).is_none() && count + 1 >= way.nodes(side).len()
            };
            if are_kindred(loser, gainer) || is_all_of(loser, 0) || is_all_of(gainer, 1) {
                lineage.links.insert((from, to), metres);
            }
        }
        for fine in [0, 1] {
            lineage.find_recut(edits, &pieces, fine);
            lineage.find_by_ends(edits, fine);
        }
        lineage
    }

    /// `piece` has on side `fine` what `whole` has on the other.
    fn link(&mut self, whole: &Action, piece: &Action, fine: usize, metres: f64) {
        let pair = if fine == 1 { (whole.key(), piece.key()) } else { (piece.key(), whole.key()) };
        *self.links.entry(pair).or_default() += metres;
    }

    /// A split at new nodes (`fine` is 1), or a join that removes nodes (0).
    fn find_recut(&mut self, edits: &Edits, pieces: &[Pieces; 2], fine: usize) {
        let mut steps = Steps::default();
        for (&[a, b], ways) in &pieces[fine] {
            if edits.is_only_on(a, fine) || edits.is_only_on(b, fine) {
                for (from, to) in [(a, b), (b, a)] {
                    let known = steps.entry(from).or_default();
                    let room = (2 * MAX_SHARERS).saturating_sub(known.len());
                    known.extend(ways.iter().take(room).map(|piece| (to, *piece)));
                }
            }
        }
        let can_be_cut = |stretch: &Stretch| {
            stretch.iter().all(|node| steps.contains_key(node))
                && !pieces[fine].contains_key(stretch)
        };
        for (&stretch, wholes) in pieces[1 - fine].iter().filter(|(stretch, _)| can_be_cut(stretch))
        {
            for whole in wholes {
                let Some(line) = ends(whole.ends) else { continue };
                let is_own = |way: &Action| way.key() == whole.way.key();
                let search = |allows: &dyn Fn(&Action) -> bool| {
                    path(&steps, stretch, line, allows, |node| edits.is_only_on(node, fine))
                };
                let found = search(&is_own)
                    .or_else(|| search(&|way| is_own(way) || are_kindred(way, whole.way)));
                let Some(found) = found else { continue };
                for piece in found.iter().filter(|piece| !is_own(piece.way)) {
                    self.link(whole.way, piece.way, fine, length(piece.ends));
                }
                let mut corners =
                    found.iter().flat_map(|piece| piece.ends).filter_map(|end| end.location);
                if found.iter().any(|piece| !is_own(piece.way))
                    && corners.all(|corner| metres_to_segment(corner, line) <= ON_LINE_METRES)
                {
                    let cut = found.iter().filter_map(|piece| stretch_of(piece.ends));
                    self.recut.extend(cut.chain([stretch]));
                }
            }
        }
    }

    /// A piece that was redrawn too still runs from where its way now ends to where that ended.
    fn find_by_ends(&mut self, edits: &Edits, fine: usize) {
        for piece in edits.redrawn_ways().filter(|way| way.side(1 - fine).is_none()) {
            let &[first, .., last] = piece.nodes(fine) else { continue };
            for (far, near) in [(first, last), (last, first)] {
                let ends_at =
                    |nodes: &[u64], node| [nodes.first(), nodes.last()].contains(&Some(&node));
                for way in edits.ways_on(far, 1 - fine) {
                    if ends_at(way.nodes(1 - fine), far)
                        && ends_at(way.nodes(fine), near)
                        && !way.nodes(fine).contains(&far)
                        && are_kindred(way, piece)
                    {
                        self.link(way, piece, fine, length(vertices(piece.side(fine))));
                    }
                }
            }
        }
    }
}

type Pieces<'a> = BTreeMap<Stretch, Vec<Piece<'a>>>;
type Steps<'a> = FxHashMap<u64, Vec<(u64, Piece<'a>)>>;

fn pieces<'a>(edits: &Edits<'a>, side: usize) -> Pieces<'a> {
    let mut all = Pieces::new();
    // Most changesets only add or only remove, and then nothing has passed between ways.
    if edits.redrawn_ways().all(|way| way.side(1 - side).is_none()) {
        return all;
    }
    for way in edits.redrawn_ways() {
        let mut known = FxHashSet::from_iter(stretches(way.nodes(1 - side)));
        for (stretch, ends) in stretches(way.nodes(side)).zip(vertices(way.side(side)).windows(2)) {
            if known.insert(stretch) {
                let ways = all.entry(stretch).or_default();
                ways.extend((ways.len() < MAX_SHARERS).then_some(Piece { way, ends }));
            }
        }
    }
    all
}

pub fn stretch_of(pair: &[Vertex]) -> Option<Stretch> {
    stretches(&[pair[0].node?, pair[1].node?]).next()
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
    let (mut came_by, mut queue) = (FxHashMap::default(), VecDeque::from([start]));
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
