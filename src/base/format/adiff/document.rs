//! What is known of one document, apart from its actions. Where `adiff-filter` has put several
//! into one, each begins with `<?group?>`, and a reader takes it for a document again.

use std::path::Path;

use super::{Maker, Meta};
use crate::base::model::Action;

#[derive(Clone, Debug, Default)]
pub struct Document {
    /// Counted from 1 in its input.
    pub number: usize,
    pub maker: Maker,
    /// The `<meta>` read last.
    pub meta: Meta,
    /// The changeset that its file is named after, as in `103.adiff`.
    pub file: Option<u32>,
    /// The changeset that it is known to be of, though the actions that show so may be gone.
    pub owner: Option<u32>,
    /// A changeset, and what its mapper wrote of it.
    pub comment: Option<(u32, String)>,
}

/// Actions belong together as long as this stays the same: the document, and their labels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct GroupId(usize, Option<u32>, Option<u32>);

impl GroupId {
    pub fn of(action: &Action, document: usize) -> GroupId {
        GroupId(document, action.changeset, action.step)
    }
}

pub(super) fn number_in_name(adiff: &Path) -> Option<u32> {
    adiff.file_name()?.to_str()?.split('.').next()?.parse().ok()
}
