//! The database: one LMDB file, in OSMExpress's layout or in our packed one.
//! `docs/database.md` describes both. Nothing outside this module knows which a file has.

mod build;
mod environment;
mod express;
mod layout;
mod owner;
mod packed;
mod prefetch;
mod readahead;
mod replace;
mod snapshot;
mod tables;
mod update;
pub(crate) mod varint;

pub use build::{Plan, build};
pub use layout::Ids;
#[cfg(any(fuzzing, all(test, feature = "postgres")))]
pub use packed::fuzz as fuzz_block;
pub use snapshot::{Database, Snapshot};
pub use tables::Format;
