//! The review site, on which a person finds a bad edit.
//!
//! The run queues merged adiffs in the stage. `site` takes them into the `memory`, and writes the
//! pages that are stale. `comments` adds what the mappers wrote, and `follow` takes the adiffs from
//! another's bucket in place of a run.

mod changeset_feed;
mod comments;
mod copied_in;
pub mod follow;
pub mod hook_tags;
pub(crate) mod memory;
mod priority;
pub(crate) mod site;
pub mod step;

pub use self::priority::print_signs;
