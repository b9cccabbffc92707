//! The library behind the osm-adiff tools, which turn OpenStreetMap's replication feed and an
//! OSMExpress database into augmented diffs.
//!
//! Its public face is one module for each operation, with paths in and files or stdout out.
//! `docs/tour.md` follows the data through the private modules.

pub mod cli;
mod format;
#[cfg(any(fuzzing, all(test, feature = "postgres")))]
pub mod fuzz;
mod geometry;
mod model;
mod ops;
mod store;
mod sys;

pub use model::Time;
#[cfg(feature = "postgres")]
pub use ops::osmdbt;
pub use ops::{
    aggregate, apply, area, augment, backup, changesets, dump, export, fetch, import, init, merge,
    onramp, pick, picture, query, replay, review, split, stage, staged, status, summary,
    to_geojson, to_osc, trim,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
