//! A relation's member, in sixteen bytes.
//!
//! Members are most of a large change file, and nearly all have one of a few types and roles.
//! Those are shared through a small cache, which cannot grow.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use super::{Key, Kind};

const CACHED_ROLES: usize = 256;

/// A member's type and role.
type Role = Arc<(Kind, Box<str>)>;

thread_local! {
    static RECENT: RefCell<[Option<Role>; CACHED_ROLES]> = const { RefCell::new([const { None }; CACHED_ROLES]) };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    id: u64,
    role: Role,
}

/// By the id alone, which few members of a relation share.
impl Hash for Member {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl Member {
    pub fn new(Key { kind, id }: Key, role: &str) -> Member {
        RECENT.with_borrow_mut(|recent| {
            let slot = &mut recent
                [rustc_hash::FxBuildHasher.hash_one((kind, role)) as usize % CACHED_ROLES];
            slot.take_if(|cached| !is_role(cached, kind, role));
            Member { id, role: slot.get_or_insert_with(|| Arc::new((kind, role.into()))).clone() }
        })
    }

    /// A faster `new`, if this member has the same type and role.
    #[inline]
    pub fn alike(&self, Key { kind, id }: Key, role: &str) -> Option<Member> {
        is_role(&self.role, kind, role).then(|| Member { id, role: self.role.clone() })
    }

    pub fn key(&self) -> Key {
        self.role.0.key(self.id)
    }

    pub fn role(&self) -> &str {
        &self.role.1
    }
}

/// Byte by byte: roles are short, and glibc's memcmp is slow on an empty one.
#[inline]
fn is_role(known: &Role, kind: Kind, role: &str) -> bool {
    known.0 == kind && known.1.bytes().eq(role.bytes())
}
