//! A set of changeset ids that may grow for years: a folder of bitmaps, each for 65,536 ids.
//!
//! Ids in use lie close together, so a minute reads and writes one or two files of 8 KiB.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::parts::numbered_entries;
use crate::base::sys::publish::Batch;
use crate::base::sys::{AtPath, if_present};

const IDS_PER_FILE: u32 = 1 << 16;

pub struct IdSet {
    folder: PathBuf,
    loaded: BTreeMap<u32, Bitmap>,
}

struct Bitmap {
    bytes: Vec<u8>,
    changed: bool,
}

impl IdSet {
    pub fn new(folder: PathBuf) -> IdSet {
        IdSet { folder, loaded: BTreeMap::new() }
    }

    pub fn contains(&mut self, id: u32) -> Result<bool> {
        let (byte, bit) = place(id);
        Ok(self.bitmap(id)?.bytes[byte] & bit != 0)
    }

    /// Whether the id is new.
    pub fn insert(&mut self, id: u32) -> Result<bool> {
        self.set(id, true)
    }

    /// Whether that changes the set.
    pub fn set(&mut self, id: u32, is_in: bool) -> Result<bool> {
        let (byte, bit) = place(id);
        let changes = self.contains(id)? != is_in;
        let bitmap = self.bitmap(id)?;
        bitmap.bytes[byte] ^= if changes { bit } else { 0 };
        bitmap.changed |= changes;
        Ok(changes)
    }

    pub fn save(self, batch: &mut Batch) -> Result<()> {
        for (number, bitmap) in self.loaded.iter().filter(|(_, bitmap)| bitmap.changed) {
            batch.write(self.folder.join(number.to_string()), &bitmap.bytes)?;
        }
        Ok(())
    }

    /// Of what is saved.
    pub fn count(&self) -> Result<u64> {
        let mut count = 0;
        for (_, entry) in numbered_entries(&self.folder, "")? {
            let bytes = fs::read(entry.path()).at(&entry.path())?;
            count += bytes.iter().map(|byte| u64::from(byte.count_ones())).sum::<u64>();
        }
        Ok(count)
    }

    fn bitmap(&mut self, id: u32) -> Result<&mut Bitmap> {
        Ok(match self.loaded.entry(id / IDS_PER_FILE) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let path = self.folder.join(entry.key().to_string());
                let mut bytes = if_present(fs::read(&path)).at(&path)?.unwrap_or_default();
                bytes.resize(IDS_PER_FILE as usize / 8, 0);
                entry.insert(Bitmap { bytes, changed: false })
            }
        })
    }
}

fn place(id: u32) -> (usize, u8) {
    ((id % IDS_PER_FILE / 8) as usize, 1 << (id % 8))
}
