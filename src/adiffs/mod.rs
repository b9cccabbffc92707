//! Making adiffs from change files, and reading them.

pub mod augment;
pub mod merge;
pub mod split;
pub(crate) mod steps;
