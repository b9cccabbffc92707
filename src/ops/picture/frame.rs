//! Which part of the world a picture shows.

use geo::Coord;
use rustc_hash::FxHashSet;

use crate::model::{Action, Bounds, Kind, Location, Placed};

const METRES_PER_DEGREE: f64 = 111_320.0;
/// One moved node still gets a neighbourhood.
const LEAST_HEIGHT_METRES: f64 = 60.0;
const PADDING: f64 = 1.3;

/// An equirectangular view, true to scale at its centre.
pub struct Frame {
    centre: Coord,
    pixels_per_degree: Coord,
    size: [f64; 2],
}

impl Frame {
    /// Frames what was edited. Parents do not count, nor an edited relation's untouched members,
    /// unless there is nothing else. None if nothing has a position.
    pub fn around(actions: &[Action], size: [f64; 2]) -> Option<Frame> {
        let edits = || actions.iter().filter(|action| !action.is_parent());
        let is_relation = |action: &&Action| action.key().kind == Kind::Relation;
        let bounds = Bounds::around(
            edits().filter(|action| !is_relation(action)).flat_map(edited_locations),
        )
        .or_else(|| Bounds::around(edits().flat_map(differing_locations)))
        .or_else(|| Bounds::around(actions.iter().flat_map(all_locations)))?;
        let ([west, south], [east, north]) = (bounds.min.degrees(), bounds.max.degrees());
        let centre = Coord { x: (west + east) / 2.0, y: (south + north) / 2.0 };
        let squeeze = centre.y.to_radians().cos().max(0.01);
        let height = (north - south).max((east - west) * squeeze * size[1] / size[0]) * PADDING;
        let y = size[1] / height.max(LEAST_HEIGHT_METRES / METRES_PER_DEGREE);
        Some(Frame { centre, pixels_per_degree: Coord { x: y * squeeze, y }, size })
    }

    pub fn project(&self, point: Coord) -> Coord {
        Coord {
            x: self.size[0] / 2.0 + (point.x - self.centre.x) * self.pixels_per_degree.x,
            y: self.size[1] / 2.0 - (point.y - self.centre.y) * self.pixels_per_degree.y,
        }
    }

    /// The corners of the view, widened so that cut edges stay out of sight.
    pub fn surroundings(&self) -> geo::Rect {
        let reach = Coord {
            x: self.size[0] / self.pixels_per_degree.x,
            y: self.size[1] / self.pixels_per_degree.y,
        };
        geo::Rect::new(self.centre - reach * 0.6, self.centre + reach * 0.6)
    }

    pub fn metres_per_pixel(&self) -> f64 {
        METRES_PER_DEGREE / self.pixels_per_degree.y
    }
}

fn all_locations(action: &Action) -> Vec<Location> {
    action.old.iter().chain([&action.new]).flat_map(Placed::locations).collect()
}

/// The positions that only one side has.
fn differing_locations(action: &Action) -> Vec<Location> {
    let set = |side: Option<&Placed>| {
        side.into_iter().flat_map(Placed::locations).collect::<FxHashSet<_>>()
    };
    let (old, new) = action.sides();
    set(old).symmetric_difference(&set(new)).copied().collect()
}

/// All of an element that was retagged, but only the changed stretch of one that was reshaped.
fn edited_locations(action: &Action) -> Vec<Location> {
    let differing = differing_locations(action);
    if differing.is_empty() || !action.tag_changes().is_empty() {
        all_locations(action)
    } else {
        differing
    }
}
