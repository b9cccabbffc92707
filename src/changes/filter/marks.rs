//! Marks where each document begins among the kept actions, so that a reader of the result sorts
//! them into changesets as it would have in the inputs.

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::base::format::adiff::{Document, Maker, Meta};
use crate::base::model::{Action, Author};
use crate::changes::copier::{Aside, Copier};

/// What is found in the inputs, in order.
pub enum Piece {
    Aside(Aside),
    Kept(Box<Kept>),
    /// This changeset has become an excerpt.
    Excerpt(u32, Meta),
    /// The end of an input, with the changesets whose edits cancel out, if those are to be named.
    End(Meta, Vec<u32>),
}

pub struct Kept {
    pub taken: Taken,
    pub document: Document,
    /// The changeset that the document is of, as far as that is known by now.
    pub owner: Option<u32>,
}

/// An action, with its bytes as the input has them.
pub struct Taken {
    pub action: Action,
    pub author: Author,
    pub bytes: Vec<u8>,
}

pub struct Marked {
    copier: Copier,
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
        Marked { copier, input: 1, current: Current::default() }
    }

    pub fn take(&mut self, piece: Piece) -> Result<()> {
        match piece {
            Piece::Aside(aside) => self.copier.take(aside),
            Piece::Kept(kept) => self.write(*kept),
            Piece::Excerpt(changeset, meta) => {
                self.copier.writer(&meta).into_iter().for_each(|writer| writer.excerpt(changeset));
                Ok(())
            }
            Piece::End(meta, cancelled) => {
                if let Some(writer) = self.copier.writer(&meta) {
                    cancelled.into_iter().for_each(|changeset| writer.cancelled(changeset));
                }
                self.input += 1;
                Ok(())
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        self.copier.finish()
    }

    /// Writes an action, after all that a reader must first know of its document.
    fn write(&mut self, Kept { taken, document, owner }: Kept) -> Result<()> {
        let Taken { mut action, author, bytes } = taken;
        let Marked { copier, input, current } = self;
        let id = (*input, document.number);
        if current.id != id {
            *current = Current { id, ..Current::default() };
            // The head of the output stands for a first document of our own.
            if id != (1, 1) || document.maker != Maker::OsmAdiff {
                copier.begin_group(&document);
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
        copier.write(&mut action, &author, Some(&bytes), &document.meta)
    }
}
