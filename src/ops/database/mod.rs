//! Making the database, keeping it current, and reading it.

pub mod apply;
pub mod dump;
pub(crate) mod era;
pub mod export;
pub(crate) mod extract;
pub mod import;
pub(crate) mod known;
pub mod query;
mod scan;
pub mod trim;
