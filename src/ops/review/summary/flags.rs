//! What a reviewer should look at first. A flag says what happened, never that it was wrong.

use std::collections::BTreeSet;

use geo::{Distance, Geodesic, Point};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::format::svg::distance_text;
use crate::geometry::is_area_relation;
use crate::model::{Action, Element, Key, Kind, Location, Placed, Vertex};

const DRAGGED_METRES: f64 = 200.0;
pub const NAMES: [&str; 5] =
    ["renamed", "dragged", "deleted-feature", "broken-area", "broken-route"];

pub struct Flag {
    pub name: &'static str,
    pub key: Key,
    pub detail: String,
}

pub fn of(action: &Action) -> impl Iterator<Item = Flag> {
    let details = match action.sides() {
        _ if action.has_hidden_side() => Default::default(),
        (Some(old), Some(new)) => [
            renamed(old, new),
            dragged(old, new),
            None,
            broken_area(old, new),
            broken_route(old, new),
        ],
        (Some(old), None) => [None, None, deleted_feature(&old.element), None, None],
        (None, _) => Default::default(),
    };
    NAMES
        .into_iter()
        .zip(details)
        .filter_map(|(name, detail)| Some(Flag { name, key: action.key(), detail: detail? }))
}

/// Whether a key tells of the mapping, and not of the thing that is mapped.
pub fn is_bookkeeping(key: &str) -> bool {
    const KEYS: [&str; 14] = [
        "attribution",
        "check_date",
        "comment",
        "converted_by",
        "created_by",
        "fixme",
        "history",
        "import",
        "import_uuid",
        "note",
        "odbl",
        "source",
        "source_ref",
        "tiger",
    ];
    KEYS.iter()
        .any(|known| key.split(':').next().is_some_and(|stem| stem.eq_ignore_ascii_case(known)))
}

/// Whether a key says what kind of thing an object is.
pub fn is_main_key(key: &str) -> bool {
    const KEYS: &str = "amenity shop tourism place highway railway waterway aeroway route boundary leisure historic \
        office craft man_made barrier natural landuse building";
    KEYS.split(' ').any(|main| main == key)
}

pub fn moved_metres(old: &Placed, new: &Placed) -> Option<f64> {
    let point =
        |side: &Placed| side.element.location().map(|location| Point::from(location.degrees()));
    Some(Geodesic.distance(point(old)?, point(new)?))
}

fn renamed(old: &Placed, new: &Placed) -> Option<String> {
    match (old.element.tags.get("name")?, new.element.tags.get("name")) {
        (old, Some(new)) => (old != new).then(|| format!("“{old}” became “{new}”")),
        (old, None) => Some(format!("“{old}” lost its name")),
    }
}

fn dragged(old: &Placed, new: &Placed) -> Option<String> {
    moved_metres(old, new)
        .filter(|&metres| metres > DRAGGED_METRES)
        .map(|metres| format!("moved {}", distance_text(metres)))
}

fn deleted_feature(old: &Element) -> Option<String> {
    let mut real: Vec<_> = old.tags.iter().filter(|(key, _)| !is_bookkeeping(key)).collect();
    // What it was comes before where it was.
    real.sort_by_key(|(key, _)| (*key != "name", key.contains(':')));
    let shown: Vec<_> = real.iter().take(3).map(|(key, value)| format!("{key}={value}")).collect();
    (!real.is_empty())
        .then(|| shown.join(", ") + if real.len() > shown.len() { ", …" } else { "" })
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

fn broken_area(old: &Placed, new: &Placed) -> Option<String> {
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

fn broken_route(old: &Placed, new: &Placed) -> Option<String> {
    if [old, new].iter().any(|side| side.element.tags.get("type") != Some("route"))
        || has_same_nodes(old, new)
    {
        return None;
    }
    let is_track = |role: &str| !role.contains("platform") && !role.contains("stop");
    let [old, new] = [old, new].map(|side| ways(side, is_track));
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
