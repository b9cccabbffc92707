//! Changeset ids, as one tool lists them for another.

use std::path::Path;

use anyhow::{Context, Result};

use crate::sys::input::read_text;

const MAX_BYTES: u64 = 1 << 30;

/// Sorted, and each once.
pub fn read_ids(list: &Path) -> Result<Vec<u32>> {
    let parse = |word: &str| {
        word.parse().ok().with_context(|| {
            format!("{}: {word:.40?} is no changeset id; list ids only", list.display())
        })
    };
    read_text(list, MAX_BYTES)?.split_whitespace().map(parse).collect::<Result<_>>().map(sorted)
}

pub fn sorted(mut ids: Vec<u32>) -> Vec<u32> {
    ids.sort_unstable();
    ids.dedup();
    ids
}
