//! A member's role, in eight bytes.
//!
//! Members are most of a large change file, and nearly all have one of a few roles. Equal roles
//! share their text through a small cache, which cannot grow.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::Arc;

const CACHED_ROLES: usize = 256;

thread_local! {
    static RECENT: RefCell<[Role; CACHED_ROLES]> = const { RefCell::new([const { Role(None) }; CACHED_ROLES]) };
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Role(Option<Arc<String>>);

impl Role {
    pub fn new(text: &str) -> Role {
        if text.is_empty() {
            return Role(None);
        }
        RECENT.with_borrow_mut(|recent| {
            let slot =
                &mut recent[rustc_hash::FxBuildHasher.hash_one(text) as usize % CACHED_ROLES];
            if &**slot != text {
                *slot = Role(Some(Arc::new(text.to_owned())));
            }
            slot.clone()
        })
    }
}

impl Deref for Role {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_ref().map_or("", |text| text)
    }
}
