//! Copies some actions of adiffs into one, with the instructions that a reader then needs.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Changeset;
use crate::base::format::adiff::attribution::Attribution;
use crate::base::format::adiff::{Document, Item, Meta, Partial, Reader, Verbatim, Writer};
use crate::base::model::{Action, Author, Time};
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;

/// What an input says beside its actions, and a copy may have to say too.
pub(super) enum Aside {
    Announced(u32, Time),
    Partial(Partial, Meta),
    End(Meta),
}

/// The next change to the map. What stands before it goes to `take`.
#[inline]
pub(super) fn next_action(
    reader: &mut Reader,
    mut take: impl FnMut(Aside) -> Result<()>,
) -> Result<Option<Action>> {
    while let Some((item, meta)) = reader.next(Verbatim::Never)? {
        match item {
            Item::Changeset { id, osm_base } => osm_base
                .or(meta.osm_base)
                .map_or(Ok(()), |time| take(Aside::Announced(id, time)))?,
            Item::Partial(partial) => take(Aside::Partial(partial, meta.clone()))?,
            Item::Parsed(action) if !action.is_void() && !action.left_query => {
                return Ok(Some(action));
            }
            _ => {}
        }
    }
    take(Aside::End(reader.meta().clone())).map(|()| None)
}

#[derive(Default)]
pub(super) struct Copier {
    /// Until the first `<meta>` is known.
    output: Option<Output>,
    writer: Option<Writer>,
    /// Say who is behind a first kept action that is a parent, since no kept edit may tell.
    names_author: bool,
    named: Option<Author>,
    /// For an input that does not say.
    map_site: Option<String>,
    /// What a reader will make of the output.
    written: Attribution,
    /// The times of the changesets that are announced, until one of their actions is kept.
    announced: BTreeMap<u32, Time>,
}

impl Copier {
    pub fn new(output: Output) -> Copier {
        Copier { output: Some(output), ..Copier::default() }
    }

    /// For the adiff of one changeset.
    pub fn of_changeset(output: Output, map_site: Option<String>) -> Copier {
        Copier { names_author: true, map_site, ..Copier::new(output) }
    }

    /// Streams one document.
    pub fn copy(&mut self, adiff: Input, mut keeps: impl FnMut(&Action) -> bool) -> Result<()> {
        let mut reader = Reader::new(adiff).keeping_bytes();
        let mut attribution = Attribution::default();
        while let Some(mut action) = next_action(&mut reader, |aside| self.take(aside))? {
            let author = attribution.author(&action, &reader);
            if keeps(&action) {
                self.write(&mut action, &author, Some(reader.action_bytes()), reader.meta())?;
            }
        }
        Ok(())
    }

    /// What follows is of another document.
    pub fn begin_group(&mut self, document: &Document) {
        self.written = Attribution::default();
        self.writer(&document.meta).into_iter().for_each(|writer| writer.group(document));
    }

    /// Writes those of a changeset's actions that it `keeps`, in our own layout.
    pub fn write_changeset(
        &mut self,
        changeset: Changeset,
        meta: &Meta,
        mut keeps: impl FnMut(&Action) -> bool,
    ) -> Result<()> {
        self.writer(meta);
        for (mut action, author) in changeset.actions.into_iter().zip(&changeset.authors) {
            if keeps(&action) {
                self.write(&mut action, author, None, meta)?;
            }
        }
        Ok(())
    }

    pub fn writer(&mut self, meta: &Meta) -> Option<&mut Writer> {
        if let Some(output) = self.output.take() {
            let map_site = meta.map_site.clone().or(self.map_site.take());
            self.writer = Some(Writer::new(output, &Meta { map_site, ..meta.clone() }));
        }
        self.writer.as_mut()
    }

    /// Notes or copies it.
    pub fn take(&mut self, aside: Aside) -> Result<()> {
        match aside {
            Aside::Announced(changeset, time) => _ = self.announced.insert(changeset, time),
            Aside::Partial(partial, meta) => {
                self.writer(&meta).map_or(Ok(()), |writer| writer.partial(partial))?
            }
            Aside::End(meta) => _ = self.writer(&meta),
        }
        Ok(())
    }

    /// Without `bytes`, in our own layout.
    pub fn write(
        &mut self,
        action: &mut Action,
        author: &Author,
        bytes: Option<&[u8]>,
        meta: &Meta,
    ) -> Result<()> {
        let names_author = std::mem::take(&mut self.names_author) && !action.is_edit();
        if names_author {
            self.named = Some(author.clone());
        }
        let must_name = self.written.must_name(action, author, self.named.as_ref());
        let announced = action.changeset.and_then(|id| self.announced.remove_entry(&id));
        let Some(writer) = self.writer(meta) else { return Ok(()) };
        announced.map_or(Ok(()), |(id, osm_base)| writer.changeset(id, osm_base))?;
        if names_author {
            writer.author(author)?;
        }
        if must_name {
            writer.by(author)?;
        }
        let Some(bytes) = bytes else { return writer.parsed(action) };
        writer.history(&action.history);
        writer.bytes(bytes)
    }

    pub fn finish(self) -> Result<()> {
        self.writer.map_or(Ok(()), Writer::finish)
    }
}
