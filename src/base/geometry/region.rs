//! An area that shapes are clipped to. Its border belongs to it.
//!
//! The border is indexed, so a shape that does not come near it costs one point-in-polygon test.

use geo::line_intersection::{LineIntersection, line_intersection};
use geo::{
    BooleanOps, BoundingRect, Coord, Distance, Euclidean, Intersects, Line, LineString,
    MultiPolygon, Polygon, Rect,
};
use rstar::primitives::GeomWithData;
use rstar::{AABB, Envelope, RTree, RTreeObject};

use super::shape::{Class, Shape};
use crate::base::model::{Action, Bounds, Placed};

/// Of latitude, and of longitude at the equator.
pub const METRES_PER_DEGREE: f64 = 111_320.0;

pub struct Region {
    polygons: MultiPolygon,
    border: RTree<Line>,
    extent: AABB<geo::Point>,
}

pub fn union(polygons: &[Polygon]) -> MultiPolygon {
    use geo::orient::{Direction, Orient};
    geo::unary_union(&Vec::from_iter(
        polygons.iter().map(|polygon| polygon.orient(Direction::Default)),
    ))
}

/// Whether two of them touch, cross, or lie one in the other. It looks only at edges that are near each other.
fn any_meet(polygons: &[Polygon]) -> bool {
    let edges = polygons.iter().enumerate().flat_map(|(index, polygon)| {
        let rings = [polygon.exterior()].into_iter().chain(polygon.interiors());
        rings.flat_map(LineString::lines).map(move |edge| GeomWithData::new(edge, index))
    });
    let edges = RTree::bulk_load(edges.collect());
    let is_in_another = |(index, polygon): (usize, &Polygon)| {
        let Some(&point) = polygon.exterior().0.first() else { return false };
        let ray = AABB::from_corners(
            point.into(),
            geo::Point::new(edges.root().envelope().upper().x(), point.y),
        );
        let crossed = edges
            .locate_in_envelope_intersecting(ray)
            .filter(|edge| edge.data != index && is_east_of(edge.geom(), point));
        crossed.count() % 2 == 1
    };
    let mut near = edges.intersection_candidates_with_other_tree(&edges);
    near.any(|(a, b)| a.data < b.data && a.geom().intersects(b.geom()))
        || polygons.iter().enumerate().any(is_in_another)
}

/// Whether a ray from `point` to the east crosses the edge.
fn is_east_of(edge: &Line, point: Coord) -> bool {
    (edge.start.y > point.y) != (edge.end.y > point.y)
        && point.x < edge.start.x + (point.y - edge.start.y) * edge.dx() / edge.dy()
}

impl Region {
    /// Polygons that overlap or touch are joined.
    pub fn new(mut polygons: Vec<Polygon>) -> Region {
        if polygons.len() > 1 && any_meet(&polygons) {
            polygons = union(&polygons).0;
        }
        let rings = polygons
            .iter()
            .flat_map(|polygon| [polygon.exterior()].into_iter().chain(polygon.interiors()));
        let border = RTree::bulk_load(rings.flat_map(LineString::lines).collect());
        Region { extent: border.root().envelope(), border, polygons: MultiPolygon(polygons) }
    }

    pub fn polygons(&self) -> &MultiPolygon {
        &self.polygons
    }

    pub fn shape(&self) -> Shape {
        Shape { polygons: self.polygons.0.clone(), ..Shape::empty(Class::Polygon) }
    }

    pub fn extent(&self) -> Rect {
        Rect::new(self.extent.lower(), self.extent.upper())
    }

    /// Whether all within `bounds` is inside or outside; None if the border may pass through.
    pub fn holds_all(&self, bounds: Rect) -> Option<bool> {
        let envelope = AABB::from_corners(bounds.min().into(), bounds.max().into());
        let clear = self.border.locate_in_envelope_intersecting(envelope).next().is_none();
        clear.then(|| self.contains(bounds.min()))
    }

    /// Whether `point` is inside, or no further than `metres` from the border.
    pub fn is_within(&self, point: Coord, metres: f64) -> bool {
        let y = metres / METRES_PER_DEGREE;
        let squeeze = point.y.to_radians().cos().max(0.001);
        let reach = Coord { x: y / squeeze, y };
        let flat = |other: Coord| Coord { x: (other.x - point.x) * squeeze, y: other.y - point.y };
        let is_near = |edge: &Line| {
            Euclidean.distance(Coord::zero(), &Line::new(flat(edge.start), flat(edge.end))) <= y
        };
        let around = AABB::from_corners((point - reach).into(), (point + reach).into());
        self.contains(point) || self.border.locate_in_envelope_intersecting(around).any(is_near)
    }

    /// Whether `segment` comes within `metres` of the border.
    pub fn is_border_within(&self, segment: Line, metres: f64) -> bool {
        let y = metres / METRES_PER_DEGREE;
        let squeeze = self.extent().center().y.to_radians().cos().max(0.001);
        let reach = Coord { x: y / squeeze, y };
        let bounds = segment.bounding_rect();
        let flat = |line: &Line| {
            Line::new((line.start.x * squeeze, line.start.y), (line.end.x * squeeze, line.end.y))
        };
        let around =
            AABB::from_corners((bounds.min() - reach).into(), (bounds.max() + reach).into());
        self.border
            .locate_in_envelope_intersecting(around)
            .any(|edge| Euclidean.distance(&flat(edge), &flat(&segment)) <= y)
    }

    /// Whether anything within `bounds` can touch the region.
    pub fn may_meet(&self, bounds: Bounds) -> bool {
        self.extent.intersects(&AABB::from_corners(
            bounds.min.degrees().into(),
            bounds.max.degrees().into(),
        ))
    }

    pub fn meets_box(&self, rectangle: Rect) -> bool {
        use geo::Intersects;
        self.extent().intersects(&rectangle) && self.polygons.intersects(&rectangle)
    }

    /// Whether the element touches the region. Its shape is built only if its points cannot tell.
    pub fn meets(&self, placed: &Placed) -> bool {
        Bounds::around(placed.locations()).is_some_and(|bounds| self.may_meet(bounds))
            && (placed.locations().any(|location| self.contains(location.degrees().into()))
                || self.clip(&Shape::of(placed)).is_some())
    }

    /// Whether either side does.
    pub fn meets_action(&self, action: &Action) -> bool {
        action.visible_sides().any(|side| self.meets(side))
    }

    /// The part of `shape` in the region; None if they do not even touch.
    pub fn clip(&self, shape: &Shape) -> Option<Shape> {
        let mut clipped = Shape::empty(shape.class);
        clipped.points.extend(shape.points.iter().filter(|&&point| self.contains(point)));
        for line in &shape.lines {
            self.clip_line(line, &mut clipped);
        }
        for polygon in &shape.polygons {
            match self.all_inside(polygon.exterior()) {
                Some(true) => clipped.polygons.push(polygon.clone()),
                Some(false) => {}
                None => {
                    let inside = polygon.intersection(&self.polygons).0;
                    if inside.is_empty() {
                        let mut rim = Shape::empty(shape.class);
                        self.clip_line(polygon.exterior(), &mut rim);
                        // Among a relation's lines, it would add to their length.
                        if shape.class == Class::Other {
                            rim.points.extend(rim.lines.drain(..).map(|line| line[0]));
                        }
                        clipped.points.append(&mut rim.points);
                        clipped.lines.append(&mut rim.lines);
                    }
                    clipped.polygons.extend(inside);
                }
            }
        }
        (!clipped.is_empty()).then_some(clipped)
    }

    /// The points and lines of `shape`, rings included, that are in the region. Unlike a clipped
    /// polygon, which is rounded, they stay the same when only what is outside changes.
    pub fn clip_outline(&self, shape: &Shape) -> Shape {
        let lines = shape.lines.iter().chain(shape.rings()).cloned().collect();
        let outline = Shape { lines, points: shape.points.clone(), ..Shape::empty(shape.class) };
        self.clip(&outline).unwrap_or(Shape::empty(shape.class))
    }

    fn all_inside(&self, line: &LineString) -> Option<bool> {
        line.bounding_rect().map_or(Some(false), |bounds| self.holds_all(bounds))
    }

    pub fn contains(&self, point: Coord) -> bool {
        if !self.extent.contains_point(&point.into()) {
            return false;
        }
        let ray =
            AABB::from_corners(point.into(), geo::Point::new(self.extent.upper().x(), point.y));
        let mut inside = false;
        for edge in self.border.locate_in_envelope_intersecting(ray) {
            if edge.intersects(&point) {
                return true;
            }
            inside ^= is_east_of(edge, point);
        }
        inside
    }

    /// Keeps the order and direction of what is inside.
    fn clip_line(&self, line: &LineString, clipped: &mut Shape) {
        match self.all_inside(line) {
            Some(true) => return clipped.lines.push(line.clone()),
            Some(false) => return,
            None => {}
        }
        let mut pieces = Vec::<Vec<Coord>>::new();
        let mut touch = None;
        for segment in line.lines() {
            let mut cuts = vec![segment.start, segment.end];
            let mut on_border = Vec::new();
            for edge in self.border.locate_in_envelope_intersecting(segment.envelope()) {
                match line_intersection(segment, *edge) {
                    Some(LineIntersection::SinglePoint { intersection, .. }) => {
                        cuts.push(intersection)
                    }
                    Some(LineIntersection::Collinear { intersection }) => {
                        cuts.extend([intersection.start, intersection.end]);
                        on_border.push(intersection.bounding_rect());
                    }
                    None => {}
                }
            }
            touch = touch.or(cuts.get(2).copied());
            let along =
                |cut: &Coord| (cut.x - segment.start.x).abs() + (cut.y - segment.start.y).abs();
            cuts.sort_by(|a, b| along(a).total_cmp(&along(b)));
            cuts.dedup();
            for pair in cuts.windows(2) {
                let middle = (pair[0] + pair[1]) / 2.0;
                if on_border.iter().any(|stretch| stretch.intersects(&middle))
                    || self.contains(middle)
                {
                    match pieces.last_mut().filter(|piece| piece.last() == Some(&pair[0])) {
                        Some(piece) => piece.push(pair[1]),
                        None => pieces.push(pair.to_vec()),
                    }
                }
            }
        }
        if pieces.is_empty() {
            clipped.points.extend(touch.or(self.contains(line[0]).then_some(line[0])));
        }
        clipped.lines.extend(pieces.into_iter().map(LineString));
    }
}
