//! Making adiffs from change files, and reading them.

pub mod augment;
pub(crate) mod clip;
mod copier;
pub mod filter;
pub mod merge;
pub mod split;
pub(crate) mod steps;
pub mod to_geojson;
pub mod to_osc;
