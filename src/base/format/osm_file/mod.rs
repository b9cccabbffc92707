//! The one reader of snapshots and histories, PBF or XML. It streams, and insists on sorted input.

mod carried;
mod order;

use std::cell::Cell;

use anyhow::{Context, Result, ensure};

use self::order::{HISTORY_REMEDY, Order};
use super::foreign::is_pbf;
use super::header::Header;
use super::osm_xml::SnapshotReader;
use super::{odd, pbf};
use crate::base::model::{Element, Kind};
use crate::base::sys::input::{ByteCount, Input};
use crate::base::sys::meter::Meter;
use crate::base::sys::parallel::map_in_order;

const XML_BLOCK_ELEMENTS: usize = 8000;
const XML_BLOCK_BYTES: u64 = 16 << 20;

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
    last_kind: Kind,
}

impl OsmFile {
    pub fn new(mut input: Input) -> Result<OsmFile> {
        let name = input.name().to_owned();
        let stored_size = input.stored_size();
        let stored_read = input.stored_read().clone();
        let (source, header) = if is_pbf(input.start(32)?) {
            let (reader, header) = pbf::BlockReader::new(input)?;
            (Source::Pbf(reader), header)
        } else {
            let positions_on_ways = carried::in_xml(&mut input)?;
            let reader = SnapshotReader::new(input)?;
            let header = Header { positions_on_ways, ..reader.header().clone() };
            (Source::Xml(Box::new(reader)), header)
        };
        Ok(OsmFile { name, header, source, stored_size, stored_read, last_kind: Kind::Relation })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Makes reading stop soon after the elements of this type. The last of a later type may lack versions.
    pub fn up_to(self, last_kind: Kind) -> OsmFile {
        OsmFile { last_kind, ..self }
    }

    /// Reads a snapshot. `prepare` sees each block on a worker, `sink` the results in order.
    pub fn read_snapshot<T: Send>(
        self,
        prepare: impl Fn(Vec<Element>) -> Result<T> + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        ensure!(!self.header.history, "{}: this is a history file; {HISTORY_REMEDY}", self.name);
        self.read_blocks(Order { history: false }, prepare, sink)
    }

    /// Hands over all versions of one element at a time, oldest first.
    pub fn read_history(self, mut sink: impl FnMut(&mut Vec<Element>) -> Result<()>) -> Result<()> {
        let mut versions = Vec::<Element>::new();
        self.read_blocks(Order { history: true }, Ok, |block| {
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

    /// A block's first and last element may repeat a neighbouring block's, so they are prepared
    /// apart from the rest, on this thread.
    fn read_blocks<T: Send>(
        self,
        order: Order,
        prepare: impl Fn(Vec<Element>) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let last_kind = self.last_kind;
        let is_past = Cell::new(false);
        let file =
            if self.header.positions_on_ways { carried::complete(self, order)? } else { self };
        let OsmFile { name, mut source, stored_size, stored_read, .. } = file;
        let mut progress = Meter::new(format!("reading {name}"), stored_size);
        let blocks = std::iter::from_fn(|| {
            if is_past.get() { None } else { source.next_block(order).transpose() }
        });
        let work = |block| {
            let (mut elements, place) = match block {
                Block::Parsed(elements) => (elements, name.clone()),
                Block::Packed(block) => {
                    let elements = order.sift(block.decode(&mut |_, _| {})?);
                    (elements.with_context(|| block.place().to_owned())?, block.place().to_owned())
                }
            };
            let first = (!elements.is_empty()).then(|| elements.remove(0));
            let last = elements.pop();
            Ok((place, first, last, prepare(elements)?))
        };
        let mut edge = Vec::new();
        map_in_order(blocks, work, |(place, first, last, middle)| {
            if let Some(first) = first {
                order.push(&mut edge, first).context(place)?;
            }
            if let Some(last) = last {
                is_past.set(last.kind() > last_kind);
                sink(prepare(std::mem::replace(&mut edge, vec![last]))?)?;
                sink(middle)?;
            } else if edge.len() >= XML_BLOCK_ELEMENTS {
                let last = edge.split_off(edge.len() - 1);
                sink(prepare(std::mem::replace(&mut edge, last))?)?;
            }
            progress.set(stored_read.get());
            Ok(())
        })?;
        if matches!(&source, Source::Xml(reader) if reader.has_met_positions()) {
            odd::warn(|| &name, carried::UNUSED);
        }
        sink(prepare(edge)?)
    }
}

impl Source {
    fn next_block(&mut self, order: Order) -> Result<Option<Block>> {
        let reader = match self {
            Source::Pbf(reader) => return Ok(reader.next()?.map(Block::Packed)),
            Source::Xml(reader) => reader,
        };
        let mut block = Vec::new();
        let end = reader.offset() + XML_BLOCK_BYTES;
        while block.len() < XML_BLOCK_ELEMENTS
            && reader.offset() < end
            && reader.next(false, |placed| order.push(&mut block, placed.element))?
        {}
        Ok((!block.is_empty()).then_some(Block::Parsed(block)))
    }
}
