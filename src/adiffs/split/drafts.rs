//! The files of a split while they are written.
//!
//! `augment --by changeset` gives each changeset in one sorted stretch, which goes straight into
//! its file. In any other input, each further stretch is appended as a document of its own, and
//! the file is merged at the end. Other threads gzip and write them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::adiffs::merge::Merged;
use crate::base::format::adiff::{Meta, Partial, Writer};
use crate::base::model::{Element, Key, Time};
use crate::base::sys::output::Output;

pub struct Drafts {
    folder: PathBuf,
    gzip: bool,
    files: BTreeMap<u32, Draft>,
    open: Option<(u32, Writer)>,
    /// For the heads of files that have yet to begin.
    partials: BTreeMap<u32, Partial>,
    pub map_site: Option<String>,
}

struct Draft {
    osm_base: Option<Time>,
    last_key: Option<Key>,
    needs_merge: bool,
}

impl Drafts {
    pub fn new(folder: &Path, gzip: bool) -> Drafts {
        Drafts {
            folder: folder.to_owned(),
            gzip,
            files: BTreeMap::new(),
            open: None,
            partials: BTreeMap::new(),
            map_site: None,
        }
    }

    pub fn changesets(&self) -> impl Iterator<Item = u32> {
        self.files.keys().copied()
    }

    /// Makes sure that the changeset has a file, with `osm_base` or a later one.
    pub fn announce(&mut self, changeset: u32, osm_base: Option<Time>) -> Result<()> {
        let Some(draft) = self.files.get_mut(&changeset) else {
            return self.open(changeset, osm_base).map(drop);
        };
        draft.needs_merge |= osm_base > draft.osm_base;
        draft.osm_base = draft.osm_base.max(osm_base);
        Ok(())
    }

    /// The writer for an action on `key`. A new file gets `osm_base`.
    pub fn writer(
        &mut self,
        changeset: u32,
        key: Key,
        osm_base: Option<Time>,
    ) -> Result<&mut Writer> {
        let (draft, writer) = self.open(changeset, osm_base)?;
        draft.needs_merge |= draft.last_key.replace(key) >= Some(key);
        Ok(writer)
    }

    /// The changeset gets a file that says so, even if it has no action.
    pub fn note_partial(&mut self, partial: Partial) {
        self.partials.insert(partial.changeset, partial);
    }

    /// Passes a filter's mark on to the changeset's file, if it has one.
    pub fn note_excerpt(&mut self, changeset: u32) -> Result<()> {
        if self.files.contains_key(&changeset) {
            self.open(changeset, None)?.1.excerpt(changeset);
        }
        Ok(())
    }

    pub fn gone(
        &mut self,
        changeset: u32,
        tombstone: &Element,
        osm_base: Option<Time>,
    ) -> Result<()> {
        let (draft, writer) = self.open(changeset, osm_base)?;
        draft.needs_merge |= draft.last_key.is_some();
        writer.gone(tombstone)
    }

    fn open(
        &mut self,
        changeset: u32,
        osm_base: Option<Time>,
    ) -> Result<(&mut Draft, &mut Writer)> {
        let begun = self.files.contains_key(&changeset);
        let draft = self.files.entry(changeset).or_insert(Draft {
            osm_base,
            last_key: None,
            needs_merge: false,
        });
        let mut next = || {
            let path = self.folder.join(changeset.to_string());
            let open = if begun { Output::append } else { Output::create };
            draft.needs_merge = begun;
            anyhow::Ok((open(&path, self.gzip)?, Meta::at(draft.osm_base, self.map_site.clone())))
        };
        let writer = match &mut self.open {
            Some((open, writer)) => {
                if std::mem::replace(open, changeset) != changeset {
                    next().and_then(|(output, meta)| writer.switch_to(output, &meta))?;
                }
                writer
            }
            none => {
                let (output, meta) = next()?;
                &mut none.insert((changeset, Writer::new(output, &meta).in_background())).1
            }
        };
        self.partials.remove(&changeset).map_or(Ok(()), |partial| writer.partial(partial))?;
        Ok((draft, writer))
    }

    /// Each changeset with its finished draft.
    pub fn finish(mut self) -> Result<Vec<(u32, PathBuf)>> {
        for changeset in Vec::from_iter(self.partials.keys().copied()) {
            self.open(changeset, Some(Time::UNKNOWN))?;
        }
        if let Some((_, writer)) = self.open {
            writer.finish()?;
        }
        let finish = |(changeset, draft): (u32, Draft)| {
            let path = self.folder.join(changeset.to_string());
            if draft.needs_merge || draft.osm_base.is_none() {
                Merged::read(&[&path], &self.folder)?
                    .not_before(draft.osm_base)
                    .write(Output::create(&path, self.gzip)?)?;
            }
            Ok((changeset, path))
        };
        self.files.into_iter().map(finish).collect()
    }
}
