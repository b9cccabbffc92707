//! The one reader of snapshots and histories, PBF or XML. It streams, and insists on sorted input.

use anyhow::{Context, Result, bail, ensure};

use super::header::Header;
use super::osm_xml::SnapshotReader;
use super::pbf;
use crate::model::{Element, Key};
use crate::sys::input::{ByteCount, Input};
use crate::sys::parallel::map_in_order;
use crate::sys::progress::Progress;

const XML_BLOCK_ELEMENTS: usize = 8000;
const HISTORY_REMEDY: &str = "make a snapshot of it with `osmium time-filter`";

enum Source {
    Pbf(pbf::BlockReader),
    Xml(Box<SnapshotReader>),
}

enum Block {
    Packed(pbf::Block),
    Parsed(Vec<Element>),
}

pub struct OsmFile {
    name: String,
    header: Header,
    source: Source,
    stored_size: Option<u64>,
    stored_read: ByteCount,
}

impl OsmFile {
    pub fn new(mut input: Input) -> Result<OsmFile> {
        let name = input.name().to_owned();
        let (stored_size, stored_read) = (input.stored_size(), input.stored_read().clone());
        if let Err(error) = input.peek(32) {
            return Err(input.locate(input.explain(&error)));
        }
        let (source, header) = if pbf::is_pbf(input.buffered()) {
            let (reader, header) = pbf::BlockReader::new(input)?;
            (Source::Pbf(reader), header)
        } else {
            let reader = SnapshotReader::new(input)?;
            let header = reader.header().clone();
            (Source::Xml(Box::new(reader)), header)
        };
        Ok(OsmFile { name, header, source, stored_size, stored_read })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Reads a snapshot. `prepare` sees each block on a worker, `sink` the results in order.
    pub fn read_snapshot<T: Send>(
        self,
        prepare: impl Fn(Vec<Element>) -> Result<T> + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        ensure!(!self.header.history, "{}: this is a history file; {HISTORY_REMEDY}", self.name);
        self.read_blocks(false, prepare, sink)
    }

    /// Hands over all versions of one element at a time, oldest first.
    pub fn read_history(self, mut sink: impl FnMut(&mut Vec<Element>) -> Result<()>) -> Result<()> {
        let mut versions = Vec::<Element>::new();
        self.read_blocks(true, Ok, |block| {
            for version in block {
                if versions.last().is_some_and(|last| last.key() != version.key()) {
                    sink(&mut versions)?;
                    versions.clear();
                }
                versions.push(version);
            }
            Ok(())
        })?;
        if versions.is_empty() { Ok(()) } else { sink(&mut versions) }
    }

    fn read_blocks<T: Send>(
        self,
        history: bool,
        prepare: impl Fn(Vec<Element>) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let OsmFile { name, mut source, stored_size, stored_read, .. } = self;
        let mut progress = Progress::new(format!("reading {name}"), stored_size);
        let fresh = Order { history, last: None };
        let (mut xml_order, mut block_order) = (fresh, fresh);
        let blocks = std::iter::from_fn(|| source.next_block(&mut xml_order).transpose());
        let work = |block| match block {
            Block::Parsed(elements) => Ok((None, prepare(elements)?)),
            Block::Packed(block) => {
                let (elements, place) = (block.decode()?, block.place().to_owned());
                let mut order = fresh;
                let checked = elements.iter().try_for_each(|element| order.check(element));
                checked.with_context(|| place.clone())?;
                let ends = elements.first().cloned().map(|first| (place, first, order));
                Ok((ends, prepare(elements)?))
            }
        };
        map_in_order(blocks, work, |(ends, prepared)| {
            if let Some((place, first, order)) = ends {
                block_order.check(&first).context(place)?;
                block_order = order;
            }
            progress.set(stored_read.get());
            sink(prepared)
        })
    }
}

impl Source {
    fn next_block(&mut self, order: &mut Order) -> Result<Option<Block>> {
        match self {
            Source::Pbf(reader) => Ok(reader.next()?.map(Block::Packed)),
            Source::Xml(reader) => {
                let next = || reader.next(|element| order.check(element)).transpose();
                let block: Vec<_> =
                    std::iter::from_fn(next).take(XML_BLOCK_ELEMENTS).collect::<Result<_>>()?;
                Ok((!block.is_empty()).then_some(Block::Parsed(block)))
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Order {
    history: bool,
    last: Option<(Key, u32)>,
}

impl Order {
    fn check(&mut self, element: &Element) -> Result<()> {
        let (key, version) = (element.key(), element.version);
        match self.last.replace((key, version)) {
            Some((last, _)) if last > key => {
                bail!(
                    "{key} comes after {last}, so the file is not sorted; run `osmium sort` on it"
                )
            }
            Some(last) if last == (key, version) => {
                bail!("{key} is there twice; run `osmium merge` on the file to drop the repeats")
            }
            Some((last, _)) if last == key && !self.history => {
                bail!("{key} has several versions, as in a history file; {HISTORY_REMEDY}")
            }
            Some(last) if last > (key, version) => {
                bail!("the versions of {key} are not sorted; run `osmium sort` on the file")
            }
            _ if self.history => Ok(()),
            _ if !element.visible => {
                bail!("{key} is deleted, as in a history file; {HISTORY_REMEDY}")
            }
            _ => Ok(()),
        }
    }
}
