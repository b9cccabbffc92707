//! Helping a person to find a bad edit.

pub(crate) mod changeset_feed;
pub mod comments;
pub mod picture;
mod priority;
pub mod revert;
pub mod site;
pub mod summary;
