//! An element's geometry in degrees, built leniently as OSHDB does, with geodesic measures.

use std::f64::consts::{FRAC_PI_2, PI};

use geo::orient::{Direction, Orient};
use geo::{BooleanOps, Coord, Geodesic, GeodesicArea, Length, LineString, MultiPolygon, Polygon};

use super::area_rules::{is_area_relation, is_area_way};
use super::assemble::{Ring, located, salvage};
use crate::model::{Kind, Location, Placed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Point,
    Line,
    Polygon,
    /// A collection of a relation's members.
    Other,
}

/// Clipping keeps the class, though a line may shrink to a point and a polygon to a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub class: Class,
    pub points: Vec<Coord>,
    pub lines: Vec<LineString>,
    pub polygons: Vec<Polygon>,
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
        let element = &placed.element;
        if is_area_way(element) || is_area_relation(element) {
            let polygons = salvage(placed)
                .map_or_else(untangle, |all| all.iter().map(|rings| polygon(rings)).collect());
            if !polygons.is_empty() {
                return Shape { polygons, ..Shape::empty(Class::Polygon) };
            }
        }
        let mut shape = Shape::empty(Class::Other);
        shape.points.extend(element.location().map(coordinate));
        for line in placed.lines.iter().map(|line| located(line)) {
            match line[..] {
                [] => {}
                [only] => shape.points.push(coordinate(only)),
                _ => shape.lines.push(line_string(&line)),
            }
        }
        shape.class = match element.kind() {
            Kind::Way if shape.points.is_empty() => Class::Line,
            Kind::Node | Kind::Way => Class::Point,
            Kind::Relation => Class::Other,
        };
        shape
    }

    pub fn is_empty(&self) -> bool {
        self.points.is_empty() && self.lines.is_empty() && self.polygons.is_empty()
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
            (east, north) = (east - length * (cos + sin), north + length * (cos - sin));
        }
        let scale = 4.0 / (4.0 - PI);
        if length > 0.0 { (scale * (length / least - PI / 4.0)).clamp(0.0, 1.0) } else { 0.0 }
    }
}

fn polygon(rings: &[Ring]) -> Polygon {
    Polygon::new(line_string(&rings[0]), rings[1..].iter().map(|hole| line_string(hole)).collect())
}

/// The area that an odd number of the crossing rings cover.
fn untangle(rings: Vec<Ring>) -> Vec<Polygon> {
    let tangled: MultiPolygon = rings.chunks(1).map(polygon).collect();
    tangled.union(&MultiPolygon::empty()).0
}
