//! Finds the changesets of which a filter keeps some edits and drops others. Such an *excerpt* may
//! hold half of a split, which a revert must not undo.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::marks::Piece;
use crate::base::format::adiff::Reader;
use crate::base::format::files::Give;

/// Of one input.
#[derive(Default)]
pub struct Excerpts(FxHashMap<u32, Edits>);

/// What has become of one changeset's edits so far.
#[derive(Default)]
struct Edits {
    any_kept: bool,
    any_dropped: bool,
}

impl Excerpts {
    /// Notes an edit, and names its changeset as soon as that is an excerpt.
    pub fn note(
        &mut self,
        changeset: u32,
        is_kept: bool,
        reader: &Reader,
        give: &mut Give<Piece>,
    ) -> Result<()> {
        let edits = self.0.entry(changeset).or_default();
        let was_excerpt = edits.any_kept && edits.any_dropped;
        edits.any_kept |= is_kept;
        edits.any_dropped |= !is_kept || reader.excerpts().contains(&changeset);
        if was_excerpt || !edits.any_kept || !edits.any_dropped {
            return Ok(());
        }
        give(Piece::Excerpt(changeset, reader.meta().clone()), 0)
    }

    /// At the end of a group: passes on what an earlier filter has said after the last kept edit.
    pub fn end_group(&mut self, reader: &Reader, give: &mut Give<Piece>) -> Result<()> {
        let mut unsaid = self.0.drain().filter(|(id, edits)| {
            edits.any_kept && !edits.any_dropped && reader.excerpts().contains(id)
        });
        unsaid.try_for_each(|(id, _)| give(Piece::Excerpt(id, reader.meta().clone()), 0))
    }
}
