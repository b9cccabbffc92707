//! Helping a person to find a bad edit.

pub(crate) mod changeset_feed;
pub mod comments;
mod priority;
pub mod site;
