//! The library behind the osm-adiff tools, which turn OpenStreetMap's replication feed and an
//! OSMExpress database into augmented diffs.
//!
//! Its public face is one module for each operation, with paths in and files or stdout out.
//! `docs/tour.md` follows the data through the private modules.

pub mod cli;
mod format;
mod model;
mod ops;
mod store;
mod sys;

pub use model::Time;
pub use ops::{apply, augment, changesets, fetch, import, merge, query, split, staged, status};

const VERSION: &str = env!("CARGO_PKG_VERSION");
