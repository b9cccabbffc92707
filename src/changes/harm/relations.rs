//! Whether a relation that was whole has come apart. Members that the adiff lacks raise nothing.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Damage, Finding};
use crate::base::geometry::{flat_metres, is_area_relation};
use crate::base::model::{Kind, Line, Location, Placed, Vertex};
use crate::base::sys::order::Order;
use crate::changes::tags::is_track_role;

/// Bounds the search for a gap.
const MAX_GAP_ENDS: usize = 32;

/// How far a relation is from whole, as far as its members are known. It can be compared between
/// states of which none is whole, where no flag is raised.
pub struct Faults {
    pub count: usize,
    pub detail: String,
}

impl Faults {
    /// None for a type that cannot come apart.
    pub fn of(relation: &Placed) -> Option<Faults> {
        if is_area_relation(&relation.element) {
            let mut known = ways(relation, |_| true);
            known.retain(|_, line| ends(line).is_some());
            let count = count_loose_ends(&known)?;
            Some(Faults { count, detail: loose_ends_text(count) })
        } else if is_route(relation) {
            let count = count_pieces(&pieces(&ways(relation, is_track_role)));
            Some(Faults { count, detail: format!("its ways form {count} pieces") })
        } else if is_restriction(relation) {
            let flaw = restriction_flaw(relation)?;
            Some(Faults { count: flaw.iter().count(), detail: flaw.unwrap_or_default() })
        } else {
            None
        }
    }
}

pub fn broken(old: &Placed, new: &Placed, cost: f64) -> Option<Finding> {
    let finding = |damage, detail, at| Finding::new(damage, cost, detail).at(at);
    let area = broken_area(old, new).map(|it| finding(Damage::BrokenArea, it, gap(old, new)));
    let route = || Some(finding(Damage::BrokenRoute, broken_route(old, new)?, gap(old, new)));
    let restriction = || {
        let via = old.element.members().iter().zip(&old.lines).find(|it| it.0.role() == "via");
        let at = via.and_then(|(_, line)| line.first()?.location);
        Some(finding(Damage::BrokenRestriction, broken_restriction(old, new)?, at))
    };
    area.or_else(route).or_else(restriction)
}

/// Of the ends that have come loose, the one that lies nearest to another piece.
fn gap(old: &Placed, new: &Placed) -> Option<Location> {
    let [old, new] = [old, new].map(|side| ways(side, is_track_role));
    let was_loose = loose_ends_of(&old);
    let pieces = pieces(&new);
    let is_loose = loose_ends_of(&new);
    let ends =
        new.iter().flat_map(|(way, line)| ends(line).into_iter().flatten().map(|at| (at, *way)));
    let mut ends = Vec::from_iter(ends.filter(|(at, _)| is_loose.contains(at)));
    ends.order_by_key(|end| (was_loose.contains(&end.0), *end));
    let fresh = ends.iter().filter(|(at, _)| !was_loose.contains(at)).count();
    ends.truncate(if fresh > 0 { fresh } else { ends.len() }.min(MAX_GAP_ENDS));
    let metres = |&(at, way): &(Location, u64)| {
        let others = new.iter().filter(|(other, _)| pieces.get(other) != pieces.get(&way));
        let others = others.flat_map(|(_, line)| line.iter().filter_map(|it| it.location));
        others.map(|other| flat_metres(at, other) as u64).min()
    };
    ends.into_iter().min_by_key(metres).map(|(at, _)| at)
}

/// Where an odd number of the ways end.
fn loose_ends_of(ways: &FxHashMap<u64, &[Vertex]>) -> FxHashSet<Location> {
    unpaired(ways.values().filter_map(|line| ends(line)).flatten())
}

fn unpaired(ends: impl Iterator<Item = Location>) -> FxHashSet<Location> {
    let mut loose = FxHashSet::default();
    ends.for_each(|end| _ = loose.insert(end) || loose.remove(&end));
    loose
}

fn is_restriction(side: &Placed) -> bool {
    side.element.tags.get("type").is_some_and(|kind| kind.starts_with("restriction"))
}

fn is_route(side: &Placed) -> bool {
    side.element.tags.get("type") == Some("route")
}

fn ends(line: &[Vertex]) -> Option<[Location; 2]> {
    Some([line.first()?.location?, line.last()?.location?])
}

fn broken_restriction(old: &Placed, new: &Placed) -> Option<String> {
    (is_restriction(old) && is_restriction(new) && restriction_flaw(old)?.is_none())
        .then(|| restriction_flaw(new)?)?
}

/// The outer None says that it cannot be told.
fn restriction_flaw(side: &Placed) -> Option<Option<String>> {
    let ends_of = |role: &str| {
        let members = side
            .element
            .members()
            .iter()
            .zip(&side.lines)
            .filter(|(member, _)| member.role() == role);
        members.map(|(_, line)| ends(line)).collect::<Option<Vec<_>>>()
    };
    let from = ends_of("from")?;
    let via = ends_of("via")?;
    let to = ends_of("to")?;
    for (role, members) in [("from", &from), ("via", &via), ("to", &to)] {
        if members.is_empty() {
            return Some(Some(format!("it has no “{role}” member left")));
        }
    }
    // Ways that run in a row leave just the row's two ends over.
    let loose = unpaired(via.iter().flatten().copied());
    if loose.len() > 2 {
        return Some(Some("its “via” ways do not run in a row".into()));
    }
    let gates = if loose.is_empty() { via.iter().flatten().copied().collect() } else { loose };
    let misses = |ways: &[[Location; 2]]| {
        ways.iter().any(|ends| !ends.iter().any(|end| gates.contains(end)))
    };
    let missing = [("from", &from), ("to", &to)].into_iter().find(|(_, ways)| misses(ways));
    Some(missing.map(|(role, ways)| match ways.len() {
        1 => format!("its “{role}” way does not end at its “via”"),
        count => format!("it has {count} “{role}” ways, and not all of them end at its “via”"),
    }))
}

/// A relation's member ways with a wanted role, each once.
fn ways(relation: &Placed, wanted: impl Fn(&str) -> bool) -> FxHashMap<u64, &[Vertex]> {
    let members = relation.element.members().iter().zip(&relation.lines);
    let ways =
        members.filter(|(member, _)| member.key().kind == Kind::Way && wanted(member.role()));
    ways.map(|(member, line)| (member.key().id, &line[..])).collect()
}

/// Whether only nodes have moved, which parts no route. Most relations are such
/// parents, and the largest would cost the most to check.
fn has_same_nodes(old: &Placed, new: &Placed) -> bool {
    let is_same = |(old, new): (&Vertex, &Vertex)| {
        old.node.is_some()
            && old.node == new.node
            && old.location.is_some() == new.location.is_some()
    };
    let is_same_line =
        |(old, new): (&Line, &Line)| old.len() == new.len() && old.iter().zip(new).all(is_same);
    old.element.body == new.element.body && old.lines.iter().zip(&new.lines).all(is_same_line)
}

fn broken_area(old: &Placed, new: &Placed) -> Option<String> {
    if !is_area_relation(&old.element)
        || !is_area_relation(&new.element)
        || loose_ends(old)? != Some(0)
    {
        return None;
    }
    match loose_ends(new)? {
        Some(0) => None,
        Some(count) => Some(loose_ends_text(count)),
        None => Some("it has no outline left".into()),
    }
}

fn loose_ends_text(count: usize) -> String {
    format!("its outline has {count} loose ends")
}

/// None if a way is lacking.
fn count_loose_ends(ways: &FxHashMap<u64, &[Vertex]>) -> Option<usize> {
    ways.values().all(|line| ends(line).is_some()).then(|| loose_ends_of(ways).len())
}

/// The outer None says that a member is lacking, and the inner that there is none.
fn loose_ends(area: &Placed) -> Option<Option<usize>> {
    let count = |ways: FxHashMap<u64, &[Vertex]>| {
        count_loose_ends(&ways).map(|count| (!ways.is_empty()).then_some(count))
    };
    let by_role = count(ways(area, |role| matches!(role, "outer" | "inner" | "")))?;
    // A mistyped role leaves a gap, which the other way members may close.
    Some(if by_role != Some(0) && count(ways(area, |_| true))? == Some(0) {
        Some(0)
    } else {
        by_role
    })
}

fn broken_route(old: &Placed, new: &Placed) -> Option<String> {
    if !is_route(old) || !is_route(new) || has_same_nodes(old, new) {
        return None;
    }
    let [old, new] = [old, new].map(|side| ways(side, is_track_role));
    let lacking = |ways: &FxHashMap<u64, &[Vertex]>| -> BTreeSet<u64> {
        ways.iter().filter(|(_, line)| line.is_empty()).map(|(&way, _)| way).collect()
    };
    let before = pieces(&old);
    let after = pieces(&new);
    // Lacking ways may join any two pieces. Then only a piece that came apart counts.
    let came_apart = || {
        let pairs: FxHashSet<_> =
            before.iter().filter_map(|(way, piece)| Some((piece, after.get(way)?))).collect();
        pairs.len() > pairs.iter().map(|(piece, _)| piece).collect::<FxHashSet<_>>().len()
    };
    let is_certain = lacking(&old) == lacking(&new) && (lacking(&old).is_empty() || came_apart());
    let [formed, form] = [&before, &after].map(count_pieces);
    (is_certain && form > formed && formed > 0)
        .then(|| format!("its ways form {form} pieces, and formed {formed}"))
}

fn count_pieces(pieces: &FxHashMap<u64, u64>) -> usize {
    pieces.values().collect::<FxHashSet<_>>().len()
}

/// For each way, one way that stands for its piece. Ways are joined where they share any node.
fn pieces(ways: &FxHashMap<u64, &[Vertex]>) -> FxHashMap<u64, u64> {
    let mut leaders: FxHashMap<u64, u64> =
        ways.iter().filter(|(_, line)| !line.is_empty()).map(|(&way, _)| (way, way)).collect();
    let find = |leaders: &mut FxHashMap<u64, u64>, mut way: u64| {
        while leaders[&way] != way {
            let next = leaders[&leaders[&way]];
            way = leaders.insert(way, next).unwrap_or(next);
        }
        way
    };
    let mut first_way = FxHashMap::default();
    for (&way, line) in ways {
        // Overpass names no nodes inside a member.
        for node in
            line.iter().filter_map(|vertex| vertex.node.map(Ok).or(vertex.location.map(Err)))
        {
            let other = *first_way.entry(node).or_insert(way);
            if other != way {
                let ours = find(&mut leaders, way);
                let theirs = find(&mut leaders, other);
                leaders.insert(ours, theirs);
            }
        }
    }
    let all: Vec<u64> = leaders.keys().copied().collect();
    all.into_iter().map(|way| (way, find(&mut leaders, way))).collect()
}
