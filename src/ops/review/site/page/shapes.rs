//! The shapes of a changeset, as SVG paths. Without script they are its picture, and `map.js` reads
//! them from there.

use std::f64::consts::PI;
use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::notes::one_way;
use crate::geometry::is_area_way;
use crate::model::{Action, Bounds, Key, Kind, Location, Placed, Vertex};
use crate::ops::review::picture::{Role, focus};

/// In Web Mercator, with the world this wide. A unit is under a centimetre, so no move is lost.
const WORLD: f64 = (1u64 << 32) as f64;
/// A country's outline is thinned to about so many points. What changed on it is not.
const MAX_OUTLINE_POINTS: usize = 1500;
/// Some 150 m.
const LEAST_VIEW: f64 = 16_000.0;
const PICTURE: [f64; 2] = [800.0, 500.0];

pub type Point = [i64; 2];

pub fn project(location: Location) -> Point {
    let [lon, lat] = location.degrees();
    let y = lat.clamp(-85.0511, 85.0511).to_radians().tan().asinh();
    [(lon + 180.0) / 360.0, (1.0 - y / PI) / 2.0].map(|share| (share * WORLD).round() as i64)
}

#[derive(Default)]
pub struct Shapes {
    all: Vec<Shape>,
    /// Around what matters most, and around the rest.
    bounds: [Option<Bounds>; 2],
}

struct Shape {
    key: Key,
    class: String,
    lines: Vec<Vec<Point>>,
}

pub struct Drawing {
    /// Each with its object, its classes and its path.
    pub paths: Vec<(Key, String, String)>,
    /// Where the paths' numbers count from.
    pub origin: Point,
    /// The width and height around the origin that hold the edits.
    pub size: [f64; 2],
    bounds: Option<Bounds>,
}

impl Shapes {
    /// Returns where the action is, as a point and as the end of an address.
    pub fn add(
        &mut self,
        action: &Action,
        role: Role,
        is_flagged: bool,
    ) -> (Option<Point>, String) {
        let (key, (old, new)) = (action.key(), action.sides());
        let mut spots = Vec::new();
        let mut push = |side: &str, placed: &Placed, lines: Vec<Vec<Point>>| {
            let element = &placed.element;
            let look = match key.kind {
                Kind::Node if element.tags.is_empty() => "vertex",
                Kind::Node => "point",
                Kind::Way if is_area_way(element) => "area",
                Kind::Way => ["line", "line backward", "line forward"]
                    [one_way(element).map_or(0, |with| 1 + usize::from(with))],
                Kind::Relation => "halo",
            };
            if lines.iter().any(|line| !line.is_empty()) {
                self.all.push(Shape {
                    key,
                    class: format!("{side} {} {look}", role.class()),
                    lines,
                });
            }
        };
        match (old, new) {
            (Some(old), Some(new)) if key.kind == Kind::Relation => {
                let differing = differences(old, new);
                spots = Vec::from_iter(differing.iter().flatten().flatten().copied());
                if role != Role::Parent || spots.is_empty() && is_flagged {
                    push("same", new, outline(new));
                }
                for ((name, side), lines) in [("old", old), ("new", new)].into_iter().zip(differing)
                {
                    push(
                        name,
                        side,
                        lines
                            .iter()
                            .map(|line| line.iter().copied().map(project).collect())
                            .collect(),
                    );
                }
            }
            (Some(old), Some(new))
                if !action.geometry_changed() && one_way(&old.element) == one_way(&new.element) =>
            {
                push("same", new, outline(new))
            }
            _ => {
                old.into_iter().for_each(|old| push("old", old, outline(old)));
                new.into_iter().for_each(|new| push("new", new, outline(new)));
            }
        }
        if spots.is_empty() && (key.kind != Kind::Relation || role != Role::Parent) {
            spots = focus(action);
        }
        let bounds = Bounds::around(spots.iter().copied());
        let is_minor = !is_flagged && (role == Role::Parent || key.kind == Kind::Relation);
        let sum = &mut self.bounds[usize::from(is_minor)];
        *sum = sum.iter().copied().chain(bounds).reduce(Bounds::union);
        (spots.get(spots.len() / 2).copied().map(project), place(bounds))
    }

    pub fn finish(mut self) -> Drawing {
        let bounds = self.bounds[0].or(self.bounds[1]);
        let [low, high] =
            bounds.map_or([[0; 2]; 2], |bounds| [bounds.min, bounds.max].map(project));
        let origin = [0, 1].map(|axis| low[axis].midpoint(high[axis]));
        let size = [0, 1].map(|axis| (low[axis].abs_diff(high[axis]) as f64).max(LEAST_VIEW));
        self.all.sort_by_key(|shape| std::cmp::Reverse(shape.key.kind));
        let paths =
            self.all.into_iter().map(|shape| (shape.key, shape.class, path(&shape.lines, origin)));
        Drawing { paths: paths.collect(), origin, size, bounds }
    }
}

impl Drawing {
    /// From the paths' units to the picture's.
    pub fn scale(&self) -> f64 {
        0.9 * (PICTURE[0] / self.size[0]).min(PICTURE[1] / self.size[1])
    }

    pub fn place(&self) -> String {
        place(self.bounds)
    }
}

fn place(bounds: Option<Bounds>) -> String {
    let Some(Bounds { min, max }) = bounds else { return String::new() };
    let ([west, south], [east, north]) = (min.degrees(), max.degrees());
    let zoom = (360.0 / (east - west).max(north - south)).log2().clamp(1.0, 19.0) as u8;
    format!("#map={zoom}/{:.5}/{:.5}", south.midpoint(north), west.midpoint(east))
}

fn outline(side: &Placed) -> Vec<Vec<Point>> {
    if let Some(location) = side.element.location() {
        return vec![vec![project(location)]];
    }
    let points: usize = side.lines.iter().map(Vec::len).sum();
    let step = if side.element.kind() == Kind::Relation {
        points.div_ceil(MAX_OUTLINE_POINTS).max(1)
    } else {
        1
    };
    let thin = |line: &[Vertex]| {
        let kept = line
            .iter()
            .enumerate()
            .filter(|(index, _)| index % step == 0 || index + 1 == line.len());
        kept.filter_map(|(_, vertex)| vertex.location.map(project)).collect()
    };
    // A lacking node parts a line, so that no segment is drawn which is not there.
    side.lines
        .iter()
        .flat_map(|line| line.split(|vertex| vertex.location.is_none()))
        .map(thin)
        .collect()
}

/// The stretches of each side of a relation that the other lacks, or has in another role.
fn differences(old: &Placed, new: &Placed) -> [Vec<Vec<Location>>; 2] {
    fn members(side: &Placed) -> impl Iterator<Item = (Key, &str, &[Vertex])> {
        side.element
            .members()
            .iter()
            .zip(&side.lines)
            .map(|(member, line)| (member.key(), member.role(), &line[..]))
    }
    [(old, new), (new, old)].map(|(side, other)| {
        let theirs = rustc_hash::FxHashMap::from_iter(
            members(other).map(|(key, role, line)| ((key, role), line)),
        );
        let mut stretches = Vec::new();
        for (key, role, line) in members(side) {
            let kept = theirs.get(&(key, role)).copied().unwrap_or_default();
            if kept == line {
                continue;
            }
            let locations =
                |line: &[Vertex]| Vec::from_iter(line.iter().filter_map(|vertex| vertex.location));
            let (line, kept) = (locations(line), locations(kept));
            let kept = FxHashSet::from_iter(kept.windows(2));
            let segments = Vec::from_iter(line.windows(2).map(|ends| (kept.contains(ends), ends)));
            let changed = segments.chunk_by(|a, b| a.0 == b.0).filter(|stretch| !stretch[0].0);
            stretches.extend(changed.map(|stretch| {
                [stretch[0].1[0]]
                    .into_iter()
                    .chain(stretch.iter().map(|(_, ends)| ends[1]))
                    .collect()
            }));
            stretches.extend((line.len() == 1).then_some(line));
        }
        stretches
    })
}

/// Each line is a move and relative steps. A point is a step of no length, which gets round caps.
fn path(lines: &[Vec<Point>], origin: Point) -> String {
    let mut text = String::new();
    for line in lines.iter().filter(|line| !line.is_empty()) {
        let _ = write!(text, "M{} {}l", line[0][0] - origin[0], line[0][1] - origin[1]);
        for (index, ends) in line.windows(2).enumerate() {
            let _ = write!(
                text,
                "{}{} {}",
                if index == 0 { "" } else { " " },
                ends[1][0] - ends[0][0],
                ends[1][1] - ends[0][1]
            );
        }
        text += if line.len() == 1 { "0 0" } else { "" };
    }
    text
}
