//! The code behind the osm-adiff tools, which turn OpenStreetMap's replication feed and an
//! OSMExpress database into augmented diffs.
//!
//! It serves our own binaries, and is no interface: it may change in any release.
//! `docs/tour.md` follows the data through it.

pub mod adiffs;
pub mod base;
pub mod changes;
pub mod cli;
pub mod database;
pub mod feed;
#[cfg(any(fuzzing, all(test, feature = "postgres")))]
pub mod fuzz;
pub mod history;
#[cfg(feature = "postgres")]
pub mod osmdbt;
pub mod review;
pub mod run;
pub mod upgrade;
pub mod withdrawal;

const VERSION: &str = env!("CARGO_PKG_VERSION");
