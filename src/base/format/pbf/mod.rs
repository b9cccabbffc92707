//! The PBF format.

mod decode;
mod messages;
mod read;
mod write;

pub use read::{Block, BlockReader};
pub use write::{Writer, encode_block, encode_header};

const REMEDY: &str = "get the file again";
const HISTORY_FEATURE: &str = "HistoricalInformation";

fn damaged(cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow::anyhow!("damaged or cut short ({cause}); {REMEDY}")
}
