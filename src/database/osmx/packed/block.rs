//! A block: consecutive entries of one table behind a checksum, sized to fill one LMDB page.
//! Its key is its last id, so the first key at or after an id is the only block that can hold it.
//!
//! It has at most 4,080 bytes, unless it is a single element, and an import fills it to 94%. It ends
//! in four bytes, little-endian: the CRC-32 of the rest, XOR the key's low 32 bits.

use anyhow::{Context, Result};

/// A page, less LMDB's header. Only a single entry may take more.
pub const PAGE_BYTES: usize = 4080;
/// New blocks keep some room, or each one's first edit would split it.
pub const ROOMY_BYTES: usize = PAGE_BYTES * 94 / 100;
pub const CHECKSUM_BYTES: usize = 4;

/// What a table holds for one id.
pub trait Entry: Sized {
    fn id(&self) -> u64;

    /// The content of a block with the first of `entries`, and how many those are. It takes them
    /// until it has `target_bytes`, or the next would not fit the page.
    fn encode(entries: &[Self], target_bytes: usize) -> (Vec<u8>, usize);
}

pub struct Block {
    pub key: u64,
    pub bytes: Vec<u8>,
    pub entries: usize,
}

pub fn pack<E: Entry>(mut entries: &[E], target_bytes: usize) -> Vec<Block> {
    let mut blocks = Vec::new();
    while !entries.is_empty() {
        let (mut bytes, count) = E::encode(entries, target_bytes);
        let key = entries[count - 1].id();
        bytes.extend(checksum(key, &bytes));
        blocks.push(Block { key, bytes, entries: count });
        entries = &entries[count..];
    }
    blocks
}

/// Packs full blocks, and leaves in `entries` those that later ones may join.
pub fn pack_full<E: Entry>(entries: &mut Vec<E>) -> Vec<Block> {
    let mut blocks = pack(entries, ROOMY_BYTES);
    let open = blocks.pop_if(|last| last.bytes.len() < ROOMY_BYTES).map_or(0, |last| last.entries);
    entries.drain(..entries.len() - open);
    blocks
}

/// Checks a stored block, and gives its content to `decode`, which returns None for nonsense.
pub fn open<'a, T>(
    key: u64,
    bytes: &'a [u8],
    decode: impl FnOnce(&'a [u8]) -> Option<T>,
) -> Result<T> {
    let sound = bytes.split_last_chunk().filter(|(content, sum)| **sum == checksum(key, content));
    sound
        .and_then(|(content, _)| decode(content))
        .with_context(|| format!("the block that ends at id {key} is damaged"))
}

fn checksum(key: u64, content: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (crate::base::sys::checksum(content) ^ key as u32).to_le_bytes()
}
