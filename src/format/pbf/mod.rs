//! The PBF format.

mod read;
mod write;

pub use read::{Block, BlockReader, is_pbf};
pub use write::Writer;
