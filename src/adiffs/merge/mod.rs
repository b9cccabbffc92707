//! Merges adiffs: for each element, the old side of its first action and the new side of its
//! last (rule 5 of `docs/adiff.md`).
//!
//! The sides wait as text in a spool, which moves to disk when it grows. A later side takes the
//! place of the one that it replaces, so the spool is about as large as the output, however many
//! parts there are. Memory holds an index of the elements, and one action.

mod any_order;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::SpooledTempFile;

pub use self::any_order::run;
use crate::base::format::adiff::{ActionText, Item, Meta, Reader, Verbatim, Writer};
use crate::base::model::{Author, Element, History, Key, Time, Versions};
use crate::base::sys::AtPath;
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;

const SPOOL_MEMORY_BYTES: usize = 16 << 20;

pub(crate) struct Merged {
    spool: Spool,
    elements: BTreeMap<Key, Sides>,
    meta: Meta,
    excerpts: BTreeSet<u32>,
}

struct Sides {
    old: Option<Slot>,
    new: Slot,
    versions: Versions,
    by: Option<Box<Author>>,
    history: Option<Box<History>>,
}

impl Merged {
    fn new(spool_folder: &Path) -> Merged {
        let file = SpooledTempFile::new_in(SPOOL_MEMORY_BYTES, spool_folder);
        let spool = Spool { file, folder: spool_folder.to_owned(), end: 0 };
        Merged {
            spool,
            elements: BTreeMap::new(),
            meta: Meta::default(),
            excerpts: BTreeSet::new(),
        }
    }

    /// Of parts that are known to be in order.
    pub fn read(parts: &[impl AsRef<Path>], spool_folder: &Path) -> Result<Merged> {
        let mut merged = Merged::new(spool_folder);
        let mut buffer = Vec::new();
        for part in parts {
            let mut reader = Reader::new(Input::open(part.as_ref())?);
            while let Some((item, _)) = reader.next(Verbatim::Always)? {
                match item {
                    Item::Text(action) => {
                        merged.add(&action, [false, true], None, &History::default())?
                    }
                    Item::Parsed(action) => {
                        // Files that have no <meta> still get a time.
                        merged = merged.not_before(action.new.element.author.timestamp.known());
                        merged.add(
                            &ActionText::render(&action, &mut buffer)?,
                            [false, true],
                            action.by,
                            &action.history,
                        )?;
                    }
                    Item::Changeset { .. } | Item::Partial(_) => {}
                }
            }
            merged = merged.with(&reader);
        }
        Ok(merged)
    }

    /// Of an element that is known, it takes the old side, the new one, or both.
    fn add(
        &mut self,
        action: &ActionText,
        [takes_old, takes_new]: [bool; 2],
        by: Option<Box<Author>>,
        history: &History,
    ) -> Result<()> {
        let Merged { spool, elements, .. } = self;
        let versions = action.versions();
        let boxed = |history: History| (!history.is_empty()).then(|| Box::new(history));
        if let Some(sides) = elements.get_mut(&action.key) {
            let mut so_far = *sides.history.take().unwrap_or_default();
            so_far.extend(sides.versions, versions, history);
            sides.history = boxed(so_far);
            if takes_old {
                sides.versions.old = versions.old;
                sides.old = action.old.map(|old| spool.put(old, sides.old)).transpose()?;
            }
            if takes_new {
                sides.versions = Versions { old: sides.versions.old, ..versions };
                sides.new = spool.put(action.new, Some(sides.new))?;
                sides.by = by;
            }
        } else {
            let old = action.old.map(|old| spool.put(old, None)).transpose()?;
            let new = spool.put(action.new, None)?;
            elements.insert(
                action.key,
                Sides { old, new, versions, by, history: boxed(history.clone()) },
            );
        }
        Ok(())
    }

    pub fn not_before(mut self, osm_base: Option<Time>) -> Merged {
        self.meta.osm_base = self.meta.osm_base.max(osm_base);
        self
    }

    /// Takes what a reader that has ended knows of its input.
    fn with(mut self, reader: &Reader) -> Merged {
        let meta = reader.meta();
        self.excerpts.extend(reader.excerpts());
        self.meta.map_site = meta.map_site.clone().or(self.meta.map_site);
        self.not_before(meta.osm_base)
    }

    pub fn write(mut self, output: Output) -> Result<()> {
        self.write_actions(output, false)
    }

    /// Writes an adiff that can stand for all the parts so far in a later merge. It also names the
    /// elements that came and went: should one come back, it still has no old side.
    pub fn write_checkpoint(&mut self, output: Output) -> Result<()> {
        self.write_actions(output, true)
    }

    fn write_actions(&mut self, output: Output, with_gone: bool) -> Result<()> {
        let mut writer = Writer::new(output, &self.meta);
        self.excerpts.iter().for_each(|changeset| writer.excerpt(*changeset));
        let mut old_text = Vec::new();
        let mut new_text = Vec::new();
        for (&key, &Sides { old, new, versions, ref by, ref history }) in &self.elements {
            let visible = versions.visible;
            if with_gone && old.is_none() && !visible {
                writer.gone(&Element::tombstone(key, versions.new, Author::default()))?;
            }
            let old = old.map(|old| self.spool.get(old, &mut old_text)).transpose()?;
            let new = self.spool.get(new, &mut new_text)?;
            by.as_ref().map_or(Ok(()), |author| writer.by(author))?;
            history
                .iter()
                .filter(|_| visible || old.is_some())
                .for_each(|history| writer.history(history));
            writer.text(&ActionText { key, changeset: None, visible, old, new })?;
        }
        writer.finish()
    }
}

#[derive(Clone, Copy)]
struct Slot {
    offset: u64,
    len: usize,
    capacity: usize,
}

struct Spool {
    file: SpooledTempFile,
    folder: PathBuf,
    end: u64,
}

impl Spool {
    fn put(&mut self, text: &[u8], replaced: Option<Slot>) -> Result<Slot> {
        let len = text.len();
        let slot = match replaced {
            Some(slot) if len <= slot.capacity => Slot { len, ..slot },
            _ => {
                // A side that has grown once gets room to grow again.
                let capacity = if replaced.is_some() { len + len / 2 } else { len };
                self.end += capacity as u64;
                Slot { offset: self.end - capacity as u64, len, capacity }
            }
        };
        self.at(slot, |file| file.write_all(text))?;
        Ok(slot)
    }

    fn get<'a>(&mut self, slot: Slot, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        buffer.resize(slot.len, 0);
        self.at(slot, |file| file.read_exact(buffer))?;
        Ok(buffer)
    }

    fn at(
        &mut self,
        slot: Slot,
        access: impl FnOnce(&mut SpooledTempFile) -> io::Result<()>,
    ) -> Result<()> {
        self.file
            .seek(SeekFrom::Start(slot.offset))
            .and_then(|_| access(&mut self.file))
            .at(&self.folder)
    }
}
