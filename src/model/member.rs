//! A relation's member, in sixteen bytes.
//!
//! Members are most of a large change file, and nearly all have one of a few types and roles.
//! Those are shared through a small cache, which cannot grow.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use super::{Key, Kind};

const CACHED_PARTS: usize = 256;

/// The part that a member plays: its type and role.
type Part = Arc<(Kind, Box<str>)>;

thread_local! {
    static RECENT: RefCell<[Option<Part>; CACHED_PARTS]> = const { RefCell::new([const { None }; CACHED_PARTS]) };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    id: u64,
    part: Part,
}

impl Member {
    pub fn new(Key { kind, id }: Key, role: &str) -> Member {
        RECENT.with_borrow_mut(|recent| {
            let slot = &mut recent
                [rustc_hash::FxBuildHasher.hash_one((kind, role)) as usize % CACHED_PARTS];
            slot.take_if(|part| (part.0, &*part.1) != (kind, role));
            Member { id, part: slot.get_or_insert_with(|| Arc::new((kind, role.into()))).clone() }
        })
    }

    pub fn key(&self) -> Key {
        self.part.0.key(self.id)
    }

    pub fn role(&self) -> &str {
        &self.part.1
    }
}
