//! The shapes of a changeset, as SVG paths. Without script they are its picture, and `map.js` reads
//! them from there.

use std::f64::consts::PI;
use std::fmt::Write;

use crate::base::geometry::{Extent, is_area_way, middle_and_size};
use crate::base::model::Side::{self, New, Old};
use crate::base::model::{Action, Key, Kind, Location, Placed, Vertex};
use crate::base::sys::order::Order;
use crate::changes::direction::one_way;
use crate::changes::picture::Role;
use crate::changes::{Change, Place};

/// In Web Mercator, with the world this wide. A unit is under a centimetre, so no move is lost.
const WORLD: f64 = (1u64 << 32) as f64;
/// A country's outline is thinned to about so many points. What changed on it is not.
const MAX_OUTLINE_POINTS: usize = 1500;
/// Some 150 m.
const LEAST_VIEW: f64 = 16_000.0;
const PICTURE: [f64; 2] = [800.0, 500.0];

pub type Point = [i64; 2];
type Lines = Vec<Vec<Location>>;

pub fn project(location: Location) -> Point {
    project_degrees(location.degrees())
}

fn project_degrees([lon, lat]: [f64; 2]) -> Point {
    let y = lat.clamp(-85.0511, 85.0511).to_radians().tan().asinh();
    [(lon + 180.0) / 360.0, (1.0 - y / PI) / 2.0].map(|share| (share * WORLD).round() as i64)
}

#[derive(Default)]
pub struct Shapes {
    /// Each with its object and its classes.
    all: Vec<(Key, String, Lines)>,
    /// Around the changes and the flags.
    main: Extent,
    /// Around the rest.
    rest: Extent,
}

pub struct Drawing {
    /// Each with its object, its classes and its path.
    pub paths: Vec<(Key, String, String)>,
    /// Where the paths' numbers count from.
    pub origin: Point,
    /// The width and height around the origin that hold the edits.
    pub size: [f64; 2],
    pub bbox: Option<[f64; 4]>,
}

impl Shapes {
    /// Of a relation it draws the lines of `place`, and the rest only if it `is_whole`.
    pub fn add(&mut self, action: &Action, is_whole: bool, place: &Place) {
        let key = action.key();
        let role = Role::of(action);
        match action.sides() {
            (Some(old), Some(new)) if key.kind == Kind::Relation => {
                self.push(key, role, "same", new, if is_whole { outline(new) } else { Vec::new() });
                self.push(key, role, "old", old, place.lines[Old].clone());
                self.push(key, role, "new", new, place.lines[New].clone());
            }
            (Some(old), Some(new))
                if !action.geometry_changed() && one_way(&old.element) == one_way(&new.element) =>
            {
                self.push(key, role, "same", new, outline(new))
            }
            (old, new) => {
                old.into_iter().for_each(|old| self.push(key, role, "old", old, outline(old)));
                new.into_iter().for_each(|new| self.push(key, role, "new", new, outline(new)));
            }
        }
    }

    /// Of a flag. The first view holds it.
    pub fn add_ring(&mut self, key: Key, spot: Location) {
        self.all.push((key, "flagged".into(), vec![vec![spot]]));
        self.main.extend([spot]);
    }

    /// A way's own shapes show the nodes that came and went, but not where each has moved.
    pub fn add_parts(&mut self, change: &Change) {
        let ends = |component: &&Action| {
            Side::BOTH.map(|side| component.side(side)?.element.location()).into_iter().collect()
        };
        let moves: Lines = change.components.iter().filter_map(ends).collect();
        self.all
            .extend((!moves.is_empty()).then(|| (change.key(), "moves modified".into(), moves)));
    }

    /// Widens the first view.
    pub fn frame(&mut self, place: &Place, is_main: bool) {
        let extent = if is_main { &mut self.main } else { &mut self.rest };
        extent.extend(place.locations());
    }

    fn push(&mut self, key: Key, role: Role, side: &str, placed: &Placed, lines: Lines) {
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
            self.all.push((key, format!("{side} {} {look}", role.class()), lines));
        }
    }

    pub fn finish(mut self) -> Drawing {
        let bbox = self.main.degrees().or(self.rest.degrees());
        let [west, south, _, north] = bbox.unwrap_or_default();
        let ([lon, _], [width, _]) = middle_and_size(bbox.unwrap_or_default());
        let [top, bottom] = [north, south].map(|lat| project_degrees([west, lat])[1]);
        let origin = [project_degrees([lon, 0.0])[0], top.midpoint(bottom)];
        let size = [(width / 360.0 * WORLD).round(), (bottom - top) as f64]
            .map(|size| size.max(LEAST_VIEW));
        self.all.order_by_key(|(key, class, _)| (class == "flagged", std::cmp::Reverse(key.kind)));
        let paths =
            self.all.into_iter().map(|(key, class, lines)| (key, class, path(&lines, origin)));
        Drawing { paths: paths.collect(), origin, size, bbox }
    }
}

impl Drawing {
    /// From the paths' units to the picture's.
    pub fn scale(&self) -> f64 {
        0.9 * (PICTURE[0] / self.size[0]).min(PICTURE[1] / self.size[1])
    }
}

fn outline(side: &Placed) -> Lines {
    if let Some(location) = side.element.location() {
        return vec![vec![location]];
    }
    let points: usize = side.lines.iter().map(|line| line.len()).sum();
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
        kept.filter_map(|(_, vertex)| vertex.location).collect()
    };
    // A lacking node parts a line, so that no segment is drawn which is not there.
    side.lines
        .iter()
        .flat_map(|line| line.split(|vertex| vertex.location.is_none()))
        .map(thin)
        .collect()
}

/// Each line is a move and relative steps. A point is a step of no length, which gets round caps.
fn path(lines: &Lines, origin: Point) -> String {
    let mut text = String::new();
    for line in lines.iter().filter(|line| !line.is_empty()) {
        let mut last = project(line[0]);
        // The cast takes the shorter way round the world.
        let _ = write!(text, "M{} {}l", (last[0] - origin[0]) as i32, last[1] - origin[1]);
        for (index, next) in line[1..].iter().copied().map(project).enumerate() {
            let _ = write!(
                text,
                "{}{} {}",
                if index == 0 { "" } else { " " },
                next[0] - last[0],
                next[1] - last[1]
            );
            last = next;
        }
        text += if line.len() == 1 { "0 0" } else { "" };
    }
    text
}
