//! Replaying and analysing the past.

pub mod aggregate;
pub mod replay;
