//! What the tools do. Each module is one operation on the formats and stores below it.

pub mod apply;
pub mod augment;
pub mod changesets;
pub mod fetch;
pub mod import;
mod known;
pub mod merge;
pub mod query;
pub mod split;
pub mod staged;
pub mod status;
