//! Lists of changeset ids, parted by white space. A line that begins with `#` is a comment.

use std::path::Path;

use anyhow::{Context, Result};

use crate::base::sys::input::{Input, read_text};

const MAX_BYTES: u64 = 4 << 30;

/// Sorted, and each once.
pub fn read_ids(list: &Path) -> Result<Vec<u32>> {
    let text = read_text(list, MAX_BYTES)?;
    let mut ids = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().starts_with('#'))
    {
        for word in line.split_whitespace() {
            ids.push(word.parse().ok().with_context(|| {
                let name = Input::name_of(list);
                format!("{name}:{number}: {word:.40?} is no changeset id; write one id to a line")
            })?);
        }
    }
    Ok(sorted(ids))
}

pub fn sorted(mut ids: Vec<u32>) -> Vec<u32> {
    ids.sort_unstable();
    ids.dedup();
    ids
}
