//! Marks where each document begins among the kept actions, so that a reader of the result sorts
//! them into changesets as it would have in the inputs.

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::format::adiff::{Document, Maker};
use crate::model::{Action, Author};
use crate::ops::adiffs::copier::Copier;

pub struct Marked {
    pub copier: Copier,
    /// Counted from 1.
    input: usize,
    current: Current,
}

/// What has been written of one document.
#[derive(Default)]
struct Current {
    /// Its input, and its number there.
    id: (usize, usize),
    has_comment: bool,
    has_owner: bool,
    /// Those behind its actions.
    changesets: FxHashSet<u32>,
}

impl Marked {
    pub fn new(copier: Copier) -> Marked {
        Marked { copier, input: 0, current: Current::default() }
    }

    pub fn begin_input(&mut self) {
        self.input += 1;
    }

    /// Writes an action of `document`, after all that a reader must first know of that.
    /// `owner` is the changeset that the document is of, as far as that is known by now.
    pub fn write(
        &mut self,
        action: &mut Action,
        author: &Author,
        bytes: &[u8],
        document: &Document,
        owner: Option<u32>,
    ) -> Result<()> {
        let Marked { copier, input, current } = self;
        let id = (*input, document.number);
        if current.id != id {
            *current = Current { id, ..Current::default() };
            // The head of the output stands for a first document of our own.
            if id != (1, 1) || document.maker != Maker::OsmAdiff {
                copier.begin_group(document);
            }
        }
        let Some(writer) = copier.writer(&document.meta) else { return Ok(()) };
        if let Some((changeset, text)) = document.comment.as_ref().filter(|_| !current.has_comment)
        {
            writer.comment(*changeset, text);
            current.has_comment = true;
        }
        // It matters only where some action is another changeset's.
        current.changesets.insert(author.changeset);
        if let Some(owner) = owner.filter(|_| !current.has_owner)
            && current.changesets.iter().any(|changeset| *changeset != owner)
        {
            writer.owner(owner);
            current.has_owner = true;
        }
        copier.write(action, author, Some(bytes), &document.meta)
    }
}
