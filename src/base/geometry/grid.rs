//! Square cells of longitude and latitude, counted from 0°. A cell has its western and southern
//! edges but not the others, so nothing is in two.

use geo::{BoundingRect, Coord, Line, LineString, Rect};

use super::region::Region;
use super::shape::{Class, Shape};

const UNITS_PER_DEGREE: f64 = 1e7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Grid {
    /// The side of a cell in 1e-7 degrees.
    side: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell {
    /// Column and row.
    at: [i64; 2],
    grid: Grid,
}

/// The first and last column and row.
type Block = [[i64; 2]; 2];

impl Cell {
    pub fn bounds(self) -> Rect {
        self.grid.window([self.at; 2])
    }
}

impl Grid {
    pub fn new(degrees: f64) -> Option<Grid> {
        (1e-7..=180.0)
            .contains(&degrees)
            .then(|| Grid { side: (degrees * UNITS_PER_DEGREE).round() as i64 })
    }

    /// How many cells the box around `shape` has.
    pub fn cells_around(self, shape: &Shape) -> u64 {
        let count = |[first, last]: Block| {
            (last[0].abs_diff(first[0]) + 1) * (last[1].abs_diff(first[1]) + 1)
        };
        self.block_around(shape).map_or(0, count)
    }

    /// Each cell that holds some of `shape`, and that part.
    pub fn cut(self, shape: &Shape) -> Vec<(Cell, Shape)> {
        let mut pieces = Vec::new();
        match self.block_around(shape) {
            Some([first, last]) if first == last => {
                pieces.push((Cell { at: first, grid: self }, shape.clone()))
            }
            Some(block) => self.halve(block, shape, &mut pieces),
            None => {}
        }
        pieces
    }

    fn halve(self, block @ [first, last]: Block, shape: &Shape, pieces: &mut Vec<(Cell, Shape)>) {
        let shape = shape.near(self.window(block));
        if shape.is_empty() {
            return;
        } else if first == last {
            let cell = Cell { at: first, grid: self };
            return pieces.extend(self.clip(cell, shape).map(|piece| (cell, piece)));
        }
        let axis = usize::from(last[1] - first[1] > last[0] - first[0]);
        let mut low = block;
        let mut high = block;
        low[1][axis] = (first[axis] + last[axis]).div_euclid(2);
        high[0][axis] = low[1][axis] + 1;
        self.halve(low, &shape, pieces);
        self.halve(high, &shape, pieces);
    }

    /// A line or polygon that only touches the cell is not in it.
    fn clip(self, cell: Cell, mut shape: Shape) -> Option<Shape> {
        let points = std::mem::take(&mut shape.points);
        let mut piece = Region::new(vec![cell.bounds().to_polygon()])
            .clip(&shape)
            .unwrap_or(Shape::empty(shape.class));
        piece.points =
            points.into_iter().filter(|&point| self.place_of(point) == cell.at).collect();
        let far = cell.bounds().max();
        let is_ours = |edge: &Line| {
            [edge.start.x, edge.end.x] != [far.x; 2] && [edge.start.y, edge.end.y] != [far.y; 2]
        };
        let own_stretches = |line: LineString| {
            let edges = Vec::from_iter(line.lines());
            let stretches = edges.split(|edge| !is_ours(edge)).filter(|edges| !edges.is_empty());
            Vec::from_iter(stretches.map(|edges| {
                [edges[0].start].into_iter().chain(edges.iter().map(|edge| edge.end)).collect()
            }))
        };
        if shape.class == Class::Polygon {
            piece.lines.clear();
        }
        piece.lines = piece.lines.into_iter().flat_map(own_stretches).collect();
        // Clipping rounds, and may leave a sliver of a polygon that ends at the cell's edge.
        piece.polygons.retain(|polygon| {
            polygon
                .bounding_rect()
                .is_some_and(|bounds| bounds.width().min(bounds.height()) > 0.1 / UNITS_PER_DEGREE)
        });
        (!piece.is_empty()).then_some(piece)
    }

    fn place_of(self, point: Coord) -> [i64; 2] {
        [point.x, point.y]
            .map(|degrees| ((degrees * UNITS_PER_DEGREE).round() as i64).div_euclid(self.side))
    }

    fn block_around(self, shape: &Shape) -> Option<Block> {
        shape
            .bounds()
            .map(|bounds| [bounds.min(), bounds.max()].map(|corner| self.place_of(corner)))
    }

    fn window(self, [first, last]: Block) -> Rect {
        let degrees = |index: i64| (index * self.side) as f64 / UNITS_PER_DEGREE;
        let corner = |[column, row]: [i64; 2]| {
            [degrees(column).clamp(-180.0, 180.0), degrees(row).clamp(-90.0, 90.0)]
        };
        Rect::new(corner(first), corner(last.map(|index| index + 1)))
    }
}
