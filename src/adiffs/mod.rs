//! Making adiffs: `augment` turns a change file into one, `split` parts that by changeset, and
//! `merge` joins a changeset's parts.

pub mod augment;
pub mod merge;
pub mod split;
pub(crate) mod steps;
