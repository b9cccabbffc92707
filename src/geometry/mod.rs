//! The one geometry module: from placed elements to points, lines and polygons, and their
//! measures. Export, GeoJSON, pictures and aggregation all use it.

mod area_rules;
mod assemble;
mod faces;
mod region;
mod segment;
mod shape;
mod zone;

pub use area_rules::{is_area_relation, is_area_way, is_closed};
pub use assemble::{Flaw, Polygon, Ring, assemble};
pub use region::{METRES_PER_DEGREE, Region};
pub use shape::{Class, Shape};
pub use zone::Zone;
