//! An OSMExpress database. `docs/database.md` describes the tables.

mod authors;
mod build;
mod cell;
mod environment;
mod prefetch;
mod records;
mod replace;
mod rows;
mod snapshot;
mod update;

pub use build::Builder;
pub use rows::Rows;
pub use snapshot::{Database, Snapshot, Stored};
