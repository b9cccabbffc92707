//! The database: making it, keeping it current, and reading it. `osmx` is the file itself.

pub mod apply;
pub mod area;
pub mod compact;
pub mod dump;
pub mod export;
pub(crate) mod extract;
pub mod import;
pub(crate) mod known;
pub(crate) mod osmx;
pub mod query;
mod scan;
pub mod trim;
