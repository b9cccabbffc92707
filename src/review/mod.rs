//! Helping a person to find a bad edit.

pub(crate) mod changeset_feed;
pub mod comments;
pub mod copied_in;
pub mod follow;
pub mod hook_tags;
pub(crate) mod memory;
mod priority;
pub mod site;
pub mod step;

pub use self::priority::print_signs;
