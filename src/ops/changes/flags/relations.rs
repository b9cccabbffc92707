//! Whether a relation that was whole has come apart. Members that the adiff lacks raise nothing.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::geometry::is_area_relation;
use crate::model::{Kind, Location, Placed, Vertex};
use crate::ops::changes::tags::is_track_role;

pub fn broken_restriction(old: &Placed, new: &Placed) -> Option<String> {
    let is_restriction = |side: &Placed| {
        side.element.tags.get("type").is_some_and(|kind| kind.starts_with("restriction"))
    };
    (is_restriction(old) && is_restriction(new) && restriction_flaw(old)?.is_none())
        .then(|| restriction_flaw(new)?)?
}

/// The outer None says that it cannot be told.
fn restriction_flaw(side: &Placed) -> Option<Option<String>> {
    let ends = |role: &str| {
        let members = side
            .element
            .members()
            .iter()
            .zip(&side.lines)
            .filter(|(member, _)| member.role() == role);
        let ends = members.map(|(_, line)| Some([line.first()?.location?, line.last()?.location?]));
        ends.collect::<Option<Vec<_>>>()
    };
    let (from, via, to) = (ends("from")?, ends("via")?, ends("to")?);
    for (role, members) in [("from", &from), ("via", &via), ("to", &to)] {
        if members.is_empty() {
            return Some(Some(format!("it has no “{role}” member left")));
        }
    }
    // Ways that run in a row leave just the row's two ends over.
    let mut loose = FxHashSet::default();
    via.iter().flatten().for_each(|end| _ = loose.insert(end) || loose.remove(end));
    if loose.len() > 2 {
        return Some(Some("its “via” ways do not run in a row".into()));
    }
    let gates = if loose.is_empty() { via.iter().flatten().collect() } else { loose };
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
    let is_same_line = |(old, new): (&Vec<Vertex>, &Vec<Vertex>)| {
        old.len() == new.len() && old.iter().zip(new).all(is_same)
    };
    old.element.body == new.element.body && old.lines.iter().zip(&new.lines).all(is_same_line)
}

pub fn broken_area(old: &Placed, new: &Placed) -> Option<String> {
    if !is_area_relation(&old.element)
        || !is_area_relation(&new.element)
        || loose_ends(old)? != Some(0)
    {
        return None;
    }
    match loose_ends(new)? {
        Some(0) => None,
        Some(count) => Some(format!("its outline has {count} loose ends")),
        None => Some("it has no outline left".into()),
    }
}

/// The outer None says that a member is lacking, and the inner that there is none.
fn loose_ends(area: &Placed) -> Option<Option<usize>> {
    let count = |ways: FxHashMap<u64, &[Vertex]>| {
        let mut loose = FxHashSet::<Location>::default();
        for line in ways.values() {
            for end in [line.first()?.location?, line.last()?.location?] {
                _ = loose.insert(end) || loose.remove(&end);
            }
        }
        Some((!ways.is_empty()).then_some(loose.len()))
    };
    let by_role = count(ways(area, |role| matches!(role, "outer" | "inner" | "")))?;
    // A mistyped role leaves a gap, which the other way members may close.
    Some(if by_role != Some(0) && count(ways(area, |_| true))? == Some(0) {
        Some(0)
    } else {
        by_role
    })
}

pub fn broken_route(old: &Placed, new: &Placed) -> Option<String> {
    if [old, new].iter().any(|side| side.element.tags.get("type") != Some("route"))
        || has_same_nodes(old, new)
    {
        return None;
    }
    let [old, new] = [old, new].map(|side| ways(side, is_track_role));
    let lacking = |ways: &FxHashMap<u64, &[Vertex]>| -> BTreeSet<u64> {
        ways.iter().filter(|(_, line)| line.is_empty()).map(|(&way, _)| way).collect()
    };
    let (before, after) = (pieces(&old), pieces(&new));
    let count = |pieces: &FxHashMap<u64, u64>| pieces.values().collect::<FxHashSet<_>>().len();
    // Lacking ways may join any two pieces. Then only a piece that came apart counts.
    let came_apart = || {
        let pairs: FxHashSet<_> =
            before.iter().filter_map(|(way, piece)| Some((piece, after.get(way)?))).collect();
        pairs.len() > pairs.iter().map(|(piece, _)| piece).collect::<FxHashSet<_>>().len()
    };
    let is_certain = lacking(&old) == lacking(&new) && (lacking(&old).is_empty() || came_apart());
    (is_certain && count(&after) > count(&before) && !before.is_empty())
        .then(|| format!("its ways form {} pieces, and formed {}", count(&after), count(&before)))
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
                let (ours, theirs) = (find(&mut leaders, way), find(&mut leaders, other));
                leaders.insert(ours, theirs);
            }
        }
    }
    let all: Vec<u64> = leaders.keys().copied().collect();
    all.into_iter().map(|way| (way, find(&mut leaders, way))).collect()
}
