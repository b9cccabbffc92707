//! The database: one LMDB file, in OSMExpress's layout or in our packed one.
//! `express` and `packed` describe them. Nothing outside this module knows which a file has.
//!
//! Format 1, OSMExpress's, has no mark. In format 2, the packed one, `osm_adiff_format` is 2.
//! The file is mapped into up to 2 TiB of address space, or as much as the system gives.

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
