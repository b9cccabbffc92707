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
/// What our own binaries need. It is no interface, and may change in any release.
#[doc(hidden)]
pub mod ops;
mod released;
mod store;
mod sys;

pub use model::Time;
pub use released::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");
