//! Whether a snapshot covers a zone. An extract is cut by a polygon, but declares that polygon's box.

use geo::Rect;

use crate::base::geometry::Zone;
use crate::base::model::{Bounds, Location};
use crate::base::sys::log::note;

/// Across the zone's box, with one more on each side for all that lies beyond.
const CELLS: usize = 34;
/// Fewer nodes say nothing by their absence.
const TELLING_NODES: u64 = 1000;
const TELLING_SHARE: f64 = 0.2;

pub struct Coverage {
    extent: Rect,
    /// A bit for each column in which the row has a node.
    rows: [u64; CELLS],
    bounds: Option<Bounds>,
    nodes: u64,
    /// Then the data may end at the sea.
    pub has_coast: bool,
}

impl Coverage {
    pub fn new(extent: Rect) -> Coverage {
        Coverage { extent, rows: [0; CELLS], bounds: None, nodes: 0, has_coast: false }
    }

    pub fn add(&mut self, at: Location) {
        let [x, y] = at.degrees();
        let min = self.extent.min();
        let cell = |share: f64| ((share * (CELLS - 2) as f64 + 1.0) as usize).min(CELLS - 1);
        self.rows[cell((y - min.y) / self.extent.height())] |=
            1 << cell((x - min.x) / self.extent.width());
        self.bounds =
            Some(self.bounds.map_or(Bounds::at(at), |bounds| bounds.union(Bounds::at(at))));
        self.nodes += 1;
    }

    pub fn join(&mut self, other: &Coverage) {
        self.rows.iter_mut().zip(other.rows).for_each(|(row, more)| *row |= more);
        self.bounds = self.bounds.into_iter().chain(other.bounds).reduce(Bounds::union);
        self.nodes += other.nodes;
    }

    /// Of the zone's cells, the share from which a whole quadrant has no data. A lake or a forest
    /// has data all around.
    fn share_past_the_end(&self, zone: &Zone) -> f64 {
        let mut inside = 0;
        let mut past = 0;
        for (row, column) in
            (1..CELLS - 1).flat_map(|row| (1..CELLS - 1).map(move |column| (row, column)))
        {
            let along = |cell: usize, from: f64, span: f64| {
                ((from + span * (cell as f64 - 0.5) / (CELLS - 2) as f64) * 1e7) as i64
            };
            let middle = Location::new(
                along(column, self.extent.min().x, self.extent.width()),
                along(row, self.extent.min().y, self.extent.height()),
            );
            if middle.is_some_and(|middle| zone.holds(middle)) {
                let halves = [&self.rows[..=row], &self.rows[row..]]
                    .map(|rows| rows.iter().fold(0, |all, row| all | row));
                inside += 1;
                past += u32::from(
                    halves.iter().any(|half| half >> column == 0 || half << (63 - column) == 0),
                );
            }
        }
        f64::from(past) / f64::from(inside.max(1))
    }

    pub fn warn(&self, name: &str, zone: &Zone, declared: Option<Bounds>, is_empty: bool) {
        if is_empty || !declared.or(self.bounds).is_some_and(|bounds| zone.is_covered_by(bounds)) {
            note!(
                "{name}: warning: it does not cover the area and its margin, so what it lacks will show \
                 as created; use a larger extract, and check that longitude comes before latitude"
            );
        } else if let share @ TELLING_SHARE.. = self.share_past_the_end(zone)
            && self.nodes >= TELLING_NODES
            && !self.has_coast
        {
            note!(
                "{name}: warning: it ends within the area and its margin, {:.0}% of which has no data, so \
                 what it lacks will show as created; use an extract that covers both sides of the border",
                100.0 * share
            );
        }
    }
}
