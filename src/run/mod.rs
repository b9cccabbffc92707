//! The working folder: setting it up, the steps of a run, and looking after it.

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
