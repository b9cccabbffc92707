//! The lists beside each change file: `.changesets.txt` has the range's changesets that it adds to,
//! and `.whole.txt` those of them that no other file does.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::range::write_numbers;
use crate::base::format::id_list::read_ids;
use crate::base::format::state::sequence_path;
use crate::base::sys::bitmap::Bitmap;

const CHANGESETS: &str = ".changesets.txt";

pub struct Lists<'a> {
    feed: &'a Path,
    listed: &'a Bitmap,
    sequences: Vec<u64>,
    seen: Bitmap,
    seen_again: Bitmap,
}

impl<'a> Lists<'a> {
    pub fn new(feed: &'a Path, listed: &'a Bitmap) -> Lists<'a> {
        Lists {
            feed,
            listed,
            sequences: Vec::new(),
            seen: Bitmap::default(),
            seen_again: Bitmap::default(),
        }
    }

    pub fn add(&mut self, sequence: u64, changesets: &Bitmap) -> Result<()> {
        let ids = Vec::from_iter(changesets.iter().filter(|&id| self.listed.contains(id)));
        self.seen_again.extend(ids.iter().copied().filter(|&id| self.seen.contains(id)));
        self.seen.extend(ids.iter().copied());
        self.sequences.push(sequence);
        write_numbers(&self.path(sequence, CHANGESETS), "", ids.into_iter())
    }

    pub fn finish(self) -> Result<()> {
        for &sequence in &self.sequences {
            let ids = read_ids(&self.path(sequence, CHANGESETS))?.into_iter().map(u64::from);
            let whole = ids.filter(|&id| !self.seen_again.contains(id));
            write_numbers(&self.path(sequence, ".whole.txt"), "", whole)?;
        }
        Ok(())
    }

    fn path(&self, sequence: u64, suffix: &str) -> PathBuf {
        self.feed.join(sequence_path(sequence, suffix))
    }
}
