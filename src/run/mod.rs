//! The run: setting a working folder up, the `steps` of a minute, and looking after it.
//!
//! `stage` is what a folder remembers between runs, and `bucket` what it publishes. Nothing here
//! knows the review, beyond its settings and the queue of adiffs that wait for it.

pub mod backfill;
pub mod backup;
pub(crate) mod bucket;
pub mod init;
pub mod launch;
pub mod merging;
pub(crate) mod owner;
pub mod settings;
pub(crate) mod stage;
pub mod status;
pub mod steps;
pub mod upload;
