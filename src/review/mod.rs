//! Helping a person to find a bad edit.

pub(crate) mod changeset_feed;
pub mod comments;
pub mod follow;
pub(crate) mod memory;
mod priority;
pub mod site;
