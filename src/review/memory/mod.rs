//! What the review remembers of changesets, mappers and objects. All of it is in one file, and
//! changes in transactions. A run reads only what its changesets lead to, whatever the file's size.
//!
//! `stored` alone knows how keys and values become bytes, and `table` gives them types. Each other
//! file owns some tables, and all others go through its methods.

mod chains;
mod comments;
pub mod edits;
mod expiries;
mod fate;
pub mod followed;
mod forgetting;
pub mod list;
pub mod listed;
pub mod mappers;
pub mod member_names;
pub mod owed;
pub mod records;
pub mod runs;
mod scores;
pub mod sketches;
mod state;
pub mod stored;
pub mod successors;
pub mod table;
pub mod tiles;
mod undoing;

use std::cell::RefCell;
use std::fs::File;

use anyhow::Result;

pub use self::comments::StoredComment;
pub use self::expiries::Expiry;
use self::records::RecordCache;
pub use self::scores::IDLE_SECONDS;
pub use self::state::{FeedIds, ReviewState, feed_id, scrub_if_due};
use crate::base::sys::ledger::{Ledger, Pages};
use crate::run::stage::{Lock, Stage};

/// One transaction.
pub struct Memory<'a> {
    pages: Pages<'a>,
    records: RefCell<RecordCache>,
}

impl<'a> Memory<'a> {
    pub fn begin(ledger: &'a Ledger) -> Result<Memory<'a>> {
        Ok(Memory { pages: ledger.begin()?, records: RefCell::default() })
    }

    pub fn commit(self) -> Result<()> {
        self.pages.commit()
    }
}

/// Opens the memory, once its other users are done. Do not hold the merge lock.
pub fn open(stage: &Stage) -> Result<Ledger> {
    open_with(stage, stage.lock(Lock::Memory)?)
}

/// The same for one who has its lock.
pub fn open_with(stage: &Stage, lock: File) -> Result<Ledger> {
    Ledger::open(stage.review().path("memory"), lock)
}

/// One transaction on the memory, which is held no longer, since a review may wait for it.
pub fn change<T>(stage: &Stage, work: impl FnOnce(&mut Memory) -> Result<T>) -> Result<T> {
    let ledger = open(stage)?;
    let mut memory = Memory::begin(&ledger)?;
    let result = work(&mut memory)?;
    memory.commit().map(|()| result)
}
