//! The working folder: setting it up, the steps of a run, and looking after it.

pub mod backup;
pub mod hand_over;
pub mod init;
pub mod launch;
pub mod merging;
pub mod onramp;
pub mod settings;
pub mod status;
pub mod steps;
pub mod upload;
pub mod withdraw;
