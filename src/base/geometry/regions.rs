//! Many regions behind an index, so that a shape costs only the regions near it.

use geo::Rect;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, Envelope, ParentNode, RTree, RTreeNode, RTreeObject};

use super::region::Region;
use super::shape::Shape;

/// Cutting a shape down on the way through the index pays from this many corners.
const MANY_CORNERS: usize = 24;

type Leaf = GeomWithData<Rectangle<[f64; 2]>, usize>;

pub struct Regions {
    pub all: Vec<Region>,
    index: RTree<Leaf>,
}

impl Regions {
    pub fn new(all: Vec<Region>) -> Regions {
        let leaf = |(number, region): (usize, &Region)| {
            Leaf::new(envelope(region.extent()).into(), number)
        };
        Regions { index: RTree::bulk_load(all.iter().enumerate().map(leaf).collect()), all }
    }

    /// The number of each region that `shape` touches, and the part in it.
    pub fn cut(&self, shape: &Shape) -> Vec<(usize, Shape)> {
        let mut pieces = Vec::new();
        self.cut_under(self.index.root(), shape, &mut pieces);
        pieces
    }

    fn cut_under(
        &self,
        parent: &ParentNode<Leaf>,
        shape: &Shape,
        pieces: &mut Vec<(usize, Shape)>,
    ) {
        let Some(bounds) = shape.bounds().map(envelope) else { return };
        let is_large = shape.coordinates().nth(MANY_CORNERS).is_some();
        for child in parent.children().iter().filter(|child| child.envelope().intersects(&bounds)) {
            let window = child.envelope();
            let is_cut = is_large && !window.contains_envelope(&bounds);
            let near = is_cut.then(|| shape.near(Rect::new(window.lower(), window.upper())));
            let shape = near.as_ref().unwrap_or(shape);
            match child {
                RTreeNode::Parent(parent) => self.cut_under(parent, shape, pieces),
                RTreeNode::Leaf(leaf) => {
                    pieces.extend(self.all[leaf.data].clip(shape).map(|piece| (leaf.data, piece)))
                }
            }
        }
    }
}

fn envelope(rectangle: Rect) -> AABB<[f64; 2]> {
    AABB::from_corners(rectangle.min().into(), rectangle.max().into())
}
