//! An element's geometry in degrees, with geodesic measures.

use std::f64::consts::{FRAC_PI_2, PI};

use geo::orient::{Direction, Orient};
use geo::{
    Area, BooleanOps, BoundingRect, Coord, Geodesic, GeodesicArea, Length, LineString,
    MultiPolygon, Polygon, Rect,
};
use rstar::RTree;

use super::area_rules::{is_area_relation, is_area_way};
use super::assemble::{assemble, boundary_ways, located, salvage};
use super::segment::{Ring, is_counter_clockwise};
use crate::base::model::{Key, Kind, Location, Placed, Vertex};
use crate::base::sys::log::note;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Point,
    Line,
    Polygon,
    /// A collection of a relation's members.
    Other,
}

/// Clipping keeps the class, though a line may shrink to a point and a polygon to a line.
/// The polygon of a closed way runs in the way's direction.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub class: Class,
    pub points: Vec<Coord>,
    pub lines: Vec<LineString>,
    pub polygons: Vec<Polygon>,
}

/// What becomes of a line where nodes are missing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gaps {
    /// As in OSHDB, which also salvages what it can of a broken area.
    Bridged,
    /// Nothing is bent to fit.
    Open,
}

fn coordinate(location: Location) -> Coord {
    location.degrees().into()
}

fn line_string(locations: &[Location]) -> LineString {
    locations.iter().copied().map(coordinate).collect()
}

impl Shape {
    pub fn empty(class: Class) -> Shape {
        Shape { class, points: Vec::new(), lines: Vec::new(), polygons: Vec::new() }
    }

    /// Missing nodes are dropped. An area that then has no closed ring is made of lines.
    pub fn of(placed: &Placed) -> Shape {
        Shape::with_area_members(placed, |_| false)
    }

    /// The same, where the tags of member ways are known: those that `is_area` names stay polygons.
    pub fn with_area_members(placed: &Placed, is_area: impl Fn(Key) -> bool) -> Shape {
        Shape::build(placed, Gaps::Bridged, is_area)
    }

    /// A line is broken where nodes are missing, and an area that does not assemble is its lines.
    /// Also tells whether neither happened.
    pub fn exact(placed: &Placed) -> (Shape, bool) {
        let element = &placed.element;
        let shape = Shape::build(placed, Gaps::Open, |_| false);
        let mut members = element.members().iter().zip(&placed.lines);
        let is_whole = shape.class == Class::Polygon
            || !(is_area_way(element) || is_area_relation(element))
                && placed.lines.iter().flatten().all(|vertex| vertex.location.is_some())
                && members
                    .all(|(member, line)| member.key().kind == Kind::Relation || !line.is_empty());
        (shape, is_whole)
    }

    fn build(placed: &Placed, gaps: Gaps, is_area: impl Fn(Key) -> bool) -> Shape {
        let element = &placed.element;
        let key = placed.element.key();
        let polygons = match &placed.lines[..] {
            _ if !is_area_way(element) && !is_area_relation(element) => Vec::new(),
            _ if gaps == Gaps::Open => {
                assemble(placed).iter().flatten().map(|rings| polygon(rings)).collect()
            }
            [line] if element.kind() == Kind::Way => way_polygons(key, line),
            _ => polygons(key, &boundary_ways(placed, false)),
        };
        if !polygons.is_empty() {
            return Shape { polygons, ..Shape::empty(Class::Polygon) };
        }
        let mut shape = Shape::empty(Class::Other);
        shape.points.extend(element.location().map(coordinate));
        for (index, line) in placed.lines.iter().enumerate() {
            let area =
                element.members().get(index).map(|member| member.key()).filter(|&key| is_area(key));
            let polygons = area.map_or(Vec::new(), |key| way_polygons(key, line));
            if !polygons.is_empty() {
                shape.polygons.extend(polygons);
                continue;
            }
            for run in line.split(|vertex| gaps == Gaps::Open && vertex.location.is_none()) {
                match &located(run)[..] {
                    [] => {}
                    // GEOS calls a line of one position invalid.
                    [first, rest @ ..] if rest.iter().all(|other| other == first) => {
                        shape.points.push(coordinate(*first))
                    }
                    run => shape.lines.push(line_string(run)),
                }
            }
        }
        shape.class = match element.kind() {
            Kind::Node => Class::Point,
            Kind::Way => Class::Line,
            Kind::Relation => Class::Other,
        };
        shape
    }

    pub fn is_empty(&self) -> bool {
        self.points.is_empty() && self.lines.is_empty() && self.polygons.is_empty()
    }

    pub fn bounds(&self) -> Option<Rect> {
        LineString::from_iter(self.coordinates()).bounding_rect()
    }

    /// A shape that is the same within `window`, without most of what lies outside. Its rings may
    /// cross out there, so it is good only for clipping.
    pub fn near(&self, window: Rect) -> Shape {
        let beyond = |points: &[Coord]| {
            let all = |test: &dyn Fn(&Coord) -> bool| points.iter().all(test);
            all(&|at| at.x < window.min().x)
                || all(&|at| at.x > window.max().x)
                || all(&|at| at.y < window.min().y)
                || all(&|at| at.y > window.max().y)
        };
        let shortened = |line: &LineString| {
            let mut kept = Vec::new();
            for &next in line {
                while matches!(kept[..], [.., a, b] if beyond(&[a, b, next])) {
                    kept.pop();
                }
                kept.push(next);
            }
            (!beyond(&kept)).then_some(LineString(kept))
        };
        let polygon = |polygon: &Polygon| {
            Some(Polygon::new(
                shortened(polygon.exterior())?,
                polygon.interiors().iter().filter_map(shortened).collect(),
            ))
        };
        Shape {
            class: self.class,
            points: self.points.iter().copied().filter(|&point| !beyond(&[point])).collect(),
            lines: self.lines.iter().filter_map(shortened).collect(),
            polygons: self.polygons.iter().filter_map(polygon).collect(),
        }
    }

    pub fn rings(&self) -> impl Iterator<Item = &LineString> {
        self.polygons
            .iter()
            .flat_map(|polygon| [polygon.exterior()].into_iter().chain(polygon.interiors()))
    }

    pub fn coordinates(&self) -> impl Iterator<Item = Coord> {
        self.points.iter().chain(self.lines.iter().chain(self.rings()).flatten()).copied()
    }

    /// Polygons have none; see `perimeter_m`.
    pub fn length_m(&self) -> f64 {
        if self.class == Class::Polygon {
            0.0
        } else {
            self.lines.iter().map(|line| Geodesic.length(line)).sum()
        }
    }

    /// The share of the smaller of two areas that the other covers.
    pub fn overlap(&self, other: &Shape) -> f64 {
        let [ours, theirs] = [self, other].map(|shape| MultiPolygon(shape.polygons.clone()));
        let smaller = ours.unsigned_area().min(theirs.unsigned_area());
        ours.intersection(&theirs).unsigned_area() / smaller.max(f64::MIN_POSITIVE)
    }

    pub fn perimeter_m(&self) -> f64 {
        self.rings().map(|ring| Geodesic.length(ring)).sum()
    }

    pub fn area_m2(&self) -> f64 {
        // Unlike the unsigned area, this cannot take a sliver for the rest of the globe.
        self.polygons
            .iter()
            .map(|polygon| polygon.orient(Direction::Default).geodesic_area_signed().max(0.0))
            .sum()
    }

    /// 1 for a circle, 0 for what is no polygon.
    pub fn roundness(&self) -> f64 {
        if self.polygons.is_empty() {
            0.0
        } else {
            4.0 * PI * self.area_m2() / self.perimeter_m().powi(2)
        }
    }

    /// Žunić and Rosin's rectilinearity: 1 if all corners are right angles.
    pub fn squareness(&self) -> f64 {
        let edges = self.lines.iter().chain(self.rings()).flat_map(LineString::lines);
        let mut edges: Vec<(f64, f64)> = edges
            .map(|edge| (edge.dx() * edge.start.y.to_radians().cos(), edge.dy()))
            .map(|(east, north)| (north.atan2(east).rem_euclid(FRAC_PI_2), east.hypot(north)))
            .collect();
        edges.sort_by(|a, b| a.0.total_cmp(&b.0));
        let length: f64 = edges.iter().map(|edge| edge.1).sum();
        // The city-block length is least when some edge lies along an axis. Turning the axes past
        // an edge swaps its components, so running sums give that length for each edge in turn.
        let mut east: f64 = edges.iter().map(|(angle, length)| length * angle.cos()).sum();
        let mut north: f64 = edges.iter().map(|(angle, length)| length * angle.sin()).sum();
        let mut least = f64::INFINITY;
        for (angle, length) in edges {
            let (sin, cos) = angle.sin_cos();
            least = least.min(east * (cos - sin) + north * (cos + sin));
            east -= length * (cos + sin);
            north += length * (cos - sin);
        }
        let scale = 4.0 / (4.0 - PI);
        if length > 0.0 { (scale * (length / least - PI / 4.0)).clamp(0.0, 1.0) } else { 0.0 }
    }
}

fn polygon(rings: &[Ring]) -> Polygon {
    Polygon::new(line_string(&rings[0]), rings[1..].iter().map(|hole| line_string(hole)).collect())
}

fn polygons(key: Key, ways: &[(bool, &[Vertex])]) -> Vec<Polygon> {
    match salvage(ways) {
        Ok(polygons) => polygons.iter().map(|rings| polygon(rings)).collect(),
        Err(rings) => untangle(&rings).unwrap_or_else(|| {
            note!("warning: {key} crosses itself too often to have an area, and counts as lines");
            Vec::new()
        }),
    }
}

fn way_polygons(key: Key, line: &[Vertex]) -> Vec<Polygon> {
    let mut polygons = polygons(key, &[(false, line)]);
    if !is_counter_clockwise(&located(line)) {
        polygons.iter_mut().for_each(|polygon| polygon.exterior_mut(|ring| ring.0.reverse()));
    }
    polygons
}

/// The area that an odd number of the crossing rings cover. The work grows with the pairs of edges
/// whose boxes overlap, so there is none past a limit on those.
fn untangle(rings: &[Ring]) -> Option<Vec<Polygon>> {
    const FREE_PAIRS: usize = 50_000;
    const PAIRS_PER_EDGE: usize = 16;
    let tangled: MultiPolygon = rings.chunks(1).map(polygon).collect();
    let edges = RTree::bulk_load(tangled.iter().flat_map(|ring| ring.exterior().lines()).collect());
    let mut pairs = edges.intersection_candidates_with_other_tree(&edges);
    let is_bearable = pairs.nth(FREE_PAIRS + PAIRS_PER_EDGE * edges.size()).is_none();
    is_bearable.then(|| tangled.union(&MultiPolygon::empty()).0)
}
