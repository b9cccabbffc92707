//! osmdbt's files, and the messages of PostgreSQL's logical decoding.

pub mod config;
pub mod log;
pub mod pgoutput;
