//! Replaying and analysing the past.

pub mod aggregate;
pub(crate) mod era;
pub mod replay;
