//! The one geometry module: from placed elements to points, lines and polygons, and their
//! measures. Export, GeoJSON, pictures and aggregation all use it.

mod area_rules;
mod assemble;
mod crossing;
mod extent;
mod faces;
mod grid;
mod nearby;
mod region;
mod regions;
mod segment;
mod shape;
mod sweep;
pub mod world;
mod zone;

pub use area_rules::{is_area_relation, is_area_way, is_closed};
pub use assemble::{Flaw, assemble};
pub use crossing::self_crossings;
pub use extent::{
    Extent, between, flat_metres, metres_to_segment, middle_and_size, nearest_on_segment, offset,
};
pub use grid::{Cell, Grid};
pub use nearby::{Nearby, widened};
pub use region::{METRES_PER_DEGREE, Region, union};
pub use regions::Regions;
pub use segment::{Polygon, is_counter_clockwise};
pub use shape::{Class, Shape};
pub use zone::Zone;
