//! A part's seal, which says that merging that part alone would only write it again.
//!
//! It is an empty file among the parts, `.sealed-CHECKSUM`, so a part that is damaged or replaced has
//! none. It is not synced: without it, the part is read.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::sys::AtPath;
use crate::base::sys::output::BLOCK_BYTES;

fn path_for(part: &Path) -> Result<PathBuf> {
    let mut file = BufReader::with_capacity(BLOCK_BYTES, File::open(part).at(part)?);
    let mut checksum = flate2::Crc::new();
    while let block @ [_, ..] = file.fill_buf().at(part)? {
        checksum.update(block);
        let count = block.len();
        file.consume(count);
    }
    Ok(part.with_file_name(format!(".sealed-{}-{:08x}", checksum.amount(), checksum.sum())))
}

/// Gc may have taken the part meanwhile, and then nothing is lost.
pub fn seal(part: &Path) {
    let _ = path_for(part).map(|path| fs::write(path, b""));
}

pub fn is_sealed(part: &Path) -> Result<bool> {
    Ok(path_for(part)?.exists())
}
