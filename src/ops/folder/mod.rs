//! The working folder: setting it up, the steps of a run, and looking after it.

pub mod backup;
pub mod init;
pub mod merging;
pub mod onramp;
pub mod status;
pub mod steps;
