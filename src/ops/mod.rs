//! What the tools do. Each module is one operation on the formats and stores below it.

pub mod aggregate;
pub mod apply;
pub mod area;
mod attribution;
pub mod augment;
pub mod backup;
pub mod changesets;
pub mod dump;
mod era;
pub mod export;
mod extract;
pub mod fetch;
mod filter;
pub mod import;
pub mod init;
mod known;
pub mod merge;
pub mod onramp;
#[cfg(feature = "postgres")]
pub mod osmdbt;
pub mod pick;
pub mod picture;
pub mod query;
pub mod replay;
pub mod review;
pub mod split;
pub mod stage;
pub mod staged;
pub mod status;
pub mod summary;
pub mod to_geojson;
pub mod to_osc;
pub mod trim;
