//! Writes a sorted snapshot as PBF, with dense nodes. The numbers are `osmformat.proto`'s fields.

use std::io::Write;

use anyhow::Result;
use flate2::write::ZlibEncoder;
use rustc_hash::FxHashMap;

use crate::format::state::State;
use crate::format::varint;
use crate::model::{Element, Kind, Location};
use crate::sys::output::{GZIP_LEVEL, Output};

const MAX_BLOCK_ELEMENTS: usize = 8000;
/// Keeps a block of large relations well under the format's 32 MiB.
const MAX_BLOCK_CHILDREN: usize = 500_000;

pub struct Writer {
    output: Output,
    block: Vec<Element>,
    children: usize,
}

impl Writer {
    pub fn new(output: Output, state: State) -> Result<Writer> {
        let mut header = Message::default();
        header.bytes(4, b"OsmSchema-V0.6").bytes(4, b"DenseNodes").bytes(5, b"Sort.Type_then_ID");
        header.bytes(16, format!("osm-adiff/{}", crate::VERSION).as_bytes());
        header.number(32, state.timestamp.unix() as u64).number(33, state.sequence);
        let mut writer = Writer { output, block: Vec::new(), children: 0 };
        writer.blob("OSMHeader", &header)?;
        Ok(writer)
    }

    pub fn push(&mut self, element: Element) -> Result<()> {
        let full = self.block.len() >= MAX_BLOCK_ELEMENTS || self.children >= MAX_BLOCK_CHILDREN;
        if full || self.block.last().is_some_and(|last| last.kind() != element.kind()) {
            self.flush()?;
        }
        self.children += element.nodes().len() + element.members().len();
        self.block.push(element);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.output.finish(&[])
    }

    fn flush(&mut self) -> Result<()> {
        let elements = std::mem::take(&mut self.block);
        self.children = 0;
        let Some(first) = elements.first() else { return Ok(()) };
        let mut strings = Strings::new();
        let mut group = Message::default();
        if first.kind() == Kind::Node {
            group.bytes(2, &dense_nodes(&elements, &mut strings).0);
        } else {
            let field = if first.kind() == Kind::Way { 3 } else { 4 };
            for element in &elements {
                group.bytes(field, &way_or_relation(element, &mut strings).0);
            }
        }
        self.blob("OSMData", Message::default().bytes(1, &strings.table.0).bytes(2, &group.0))
    }

    fn blob(&mut self, kind: &str, content: &Message) -> Result<()> {
        let mut encoder = ZlibEncoder::new(Vec::new(), GZIP_LEVEL);
        encoder.write_all(&content.0)?;
        let (mut header, mut blob) = (Message::default(), Message::default());
        blob.number(2, content.0.len() as u64).bytes(3, &encoder.finish()?);
        header.bytes(1, kind.as_bytes()).number(3, blob.0.len() as u64);
        self.output
            .write(&[&(header.0.len() as u32).to_be_bytes(), &header.0[..], &blob.0].concat())
    }
}

fn dense_nodes<'a>(nodes: &'a [Element], strings: &mut Strings<'a>) -> Message {
    let mut info = Message::default();
    info.packed(1, nodes.iter().map(|node| node.version.into()))
        .deltas(2, nodes.iter().map(|node| node.author.timestamp.unix()))
        .deltas(3, nodes.iter().map(|node| node.author.changeset.into()))
        .deltas(4, nodes.iter().map(|node| node.author.uid.into()))
        .deltas(5, nodes.iter().map(|node| strings.index(&node.author.user) as i64));
    let mut tags = Vec::new();
    for node in nodes {
        for (key, value) in node.tags.iter() {
            tags.extend([strings.index(key), strings.index(value)]);
        }
        tags.push(0);
    }
    let position = |node: &Element| node.location().unwrap_or(Location::UNDEFINED);
    let mut dense = Message::default();
    dense
        .deltas(1, nodes.iter().map(|node| node.id as i64))
        .bytes(5, &info.0)
        .deltas(8, nodes.iter().map(|node| position(node).lat.into()))
        .deltas(9, nodes.iter().map(|node| position(node).lon.into()))
        .packed(10, tags.into_iter());
    dense
}

fn way_or_relation<'a>(element: &'a Element, strings: &mut Strings<'a>) -> Message {
    let (author, members) = (&element.author, element.members());
    let (mut info, mut message) = (Message::default(), Message::default());
    info.number(1, element.version.into())
        .number(2, author.timestamp.unix() as u64)
        .number(3, author.changeset.into())
        .number(4, author.uid.into())
        .number(5, strings.index(&author.user));
    message
        .number(1, element.id)
        .packed(2, element.tags.iter().map(|(key, _)| strings.index(key)))
        .packed(3, element.tags.iter().map(|(_, value)| strings.index(value)))
        .bytes(4, &info.0);
    if element.kind() == Kind::Way {
        message.deltas(8, element.nodes().iter().map(|&node| node as i64));
    } else {
        message
            .packed(8, members.iter().map(|member| strings.index(member.role())))
            .deltas(9, members.iter().map(|member| member.key().id as i64))
            .packed(10, members.iter().map(|member| member.key().kind as u64));
    }
    message
}

struct Strings<'a> {
    table: Message,
    indexes: FxHashMap<&'a str, u64>,
}

impl<'a> Strings<'a> {
    /// Index 0 ends a dense node's tags, so no text may have it.
    fn new() -> Strings<'a> {
        let mut table = Message::default();
        table.bytes(1, b"");
        Strings { table, indexes: FxHashMap::default() }
    }

    fn index(&mut self, text: &'a str) -> u64 {
        let next = self.indexes.len() as u64 + 1;
        *self.indexes.entry(text).or_insert_with(|| {
            self.table.bytes(1, text.as_bytes());
            next
        })
    }
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn number(&mut self, field: u64, value: u64) -> &mut Message {
        varint::push(&mut self.0, field << 3);
        varint::push(&mut self.0, value);
        self
    }

    fn bytes(&mut self, field: u64, bytes: &[u8]) -> &mut Message {
        varint::push(&mut self.0, field << 3 | 2);
        varint::push(&mut self.0, bytes.len() as u64);
        self.0.extend_from_slice(bytes);
        self
    }

    fn packed(&mut self, field: u64, values: impl Iterator<Item = u64>) -> &mut Message {
        let mut bytes = Vec::new();
        values.for_each(|value| varint::push(&mut bytes, value));
        self.bytes(field, &bytes)
    }

    fn deltas(&mut self, field: u64, values: impl Iterator<Item = i64>) -> &mut Message {
        let (mut bytes, mut previous) = (Vec::new(), 0);
        for value in values {
            varint::push_signed(&mut bytes, value - std::mem::replace(&mut previous, value));
        }
        self.bytes(field, &bytes)
    }
}
