//! What the tools do. Each module is one operation on the formats and stores below it.

pub mod aggregate;
pub mod apply;
pub mod augment;
pub mod backup;
pub mod changesets;
pub mod export;
pub mod fetch;
pub mod import;
pub mod init;
mod known;
pub mod merge;
pub mod onramp;
#[cfg(feature = "postgres")]
pub mod osmdbt;
pub mod picture;
pub mod query;
pub mod replay;
pub mod split;
pub mod stage;
pub mod staged;
pub mod status;
pub mod to_geojson;
pub mod to_osc;
