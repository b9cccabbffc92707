//! Writes sorted elements as PBF, with dense nodes.

use std::io::Write;

use anyhow::Result;
use flate2::write::ZlibEncoder;
use prost::Message;
use prost::bytes::Bytes;
use rustc_hash::FxHashMap;

use super::HISTORY_FEATURE;
use super::messages::{
    self, Blob, BlobHeader, DataBlock, DenseInfo, DenseNodes, Group, HeaderBlock, HeaderBounds,
    Info,
};
use crate::base::format::header::Header;
use crate::base::model::{Bounds, Element, Kind, Location};
use crate::base::sys::gzip::GZIP_LEVEL;
use crate::base::sys::output::Output;

const MAX_BLOCK_ELEMENTS: usize = 8000;
/// With the largest element added, a block stays under the format's 32 MiB.
const MAX_BLOCK_BYTES: usize = 4 << 20;

pub struct Writer {
    output: Output,
    block: Vec<Element>,
}

impl Writer {
    pub fn new(mut output: Output, header: &Header) -> Result<Writer> {
        output.write(&encode_header(header)?)?;
        Ok(Writer { output, block: Vec::new() })
    }

    pub fn push(&mut self, element: Element) -> Result<()> {
        if self.block.len() >= MAX_BLOCK_ELEMENTS {
            self.output.write(&encode_block(&std::mem::take(&mut self.block))?)?;
        }
        self.block.push(element);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.output.finish(&encode_block(&self.block)?)
    }
}

pub fn encode_header(header: &Header) -> Result<Vec<u8>> {
    let features = ["OsmSchema-V0.6", "DenseNodes"]
        .into_iter()
        .chain(header.history.then_some(HISTORY_FEATURE));
    let block = HeaderBlock {
        bounds: header.bounds.map(|Bounds { min, max }| {
            let [west, east, south, north] =
                [min.lon, max.lon, min.lat, max.lat].map(|units| i64::from(units) * 100);
            HeaderBounds { west, east, north, south }
        }),
        required_features: features.map(String::from).collect(),
        optional_features: vec!["Sort.Type_then_ID".into()],
        program: Some(format!("osm-adiff/{}", crate::VERSION).into()),
        timestamp: header.timestamp.map(|time| time.unix()),
        sequence: header.sequence.map(|sequence| sequence as i64),
        feed_url: header.feed_url.clone(),
    };
    frame("OSMHeader", &block)
}

/// As many of the format's blocks as the elements' types and sizes call for.
pub fn encode_block(mut elements: &[Element]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(kind) = elements.first().map(Element::kind) {
        let mut size = 0;
        let fits = |element: &&Element| {
            let roles =
                element.members().iter().map(|member| 12 + member.role().len()).sum::<usize>();
            let before = size;
            size += element.tags.byte_len()
                + element.author.user.len()
                + 10 * element.nodes().len()
                + roles;
            element.kind() == kind && before < MAX_BLOCK_BYTES
        };
        let block;
        (block, elements) =
            elements.split_at(elements.iter().take(MAX_BLOCK_ELEMENTS).take_while(fits).count());
        bytes.extend(frame("OSMData", &data_block(kind, block))?);
    }
    Ok(bytes)
}

fn frame(kind: &str, content: &impl Message) -> Result<Vec<u8>> {
    let raw = content.encode_to_vec();
    let mut encoder = ZlibEncoder::new(Vec::new(), GZIP_LEVEL);
    encoder.write_all(&raw)?;
    let blob = Blob {
        raw_bytes: Some(raw.len() as i32),
        zlib: Some(encoder.finish()?.into()),
        ..Blob::default()
    };
    let blob = blob.encode_to_vec();
    let header = BlobHeader { kind: kind.into(), blob_bytes: blob.len() as i32 }.encode_to_vec();
    Ok([&(header.len() as u32).to_be_bytes(), &header[..], &blob].concat())
}

fn data_block(kind: Kind, elements: &[Element]) -> DataBlock {
    let mut strings = Strings::new();
    let mut group = Group::default();
    match kind {
        Kind::Node => group.dense = Some(dense_nodes(elements, &mut strings)),
        Kind::Way => {
            group.ways = elements.iter().map(|element| way(element, &mut strings)).collect()
        }
        Kind::Relation => {
            group.relations =
                elements.iter().map(|element| relation(element, &mut strings)).collect()
        }
    }
    let strings = messages::Strings { texts: strings.texts };
    DataBlock { strings, groups: vec![group.encode_to_vec().into()], ..DataBlock::default() }
}

fn differences(values: impl Iterator<Item = i64>) -> Vec<i64> {
    values
        .scan(0, |previous, value| Some(value.wrapping_sub(std::mem::replace(previous, value))))
        .collect()
}

fn dense_nodes<'a>(nodes: &'a [Element], strings: &mut Strings<'a>) -> DenseNodes {
    let column = |value: fn(&Element) -> i64| differences(nodes.iter().map(value));
    let narrow = |column: Vec<i64>| column.into_iter().map(|value| value as i32).collect();
    let any_deleted = nodes.iter().any(|node| !node.visible);
    let info = DenseInfo {
        versions: nodes.iter().map(|node| node.version as i32).collect(),
        timestamps: column(|node| node.author.timestamp.unix()),
        changesets: column(|node| node.author.changeset.into()),
        uids: narrow(column(|node| node.author.uid.into())),
        users: narrow(differences(
            nodes.iter().map(|node| strings.index(&node.author.user).into()),
        )),
        visible: if any_deleted {
            nodes.iter().map(|node| node.visible).collect()
        } else {
            Vec::new()
        },
    };
    let mut tags = Vec::new();
    for node in nodes {
        for (key, value) in node.tags.iter() {
            tags.extend([strings.index(key), strings.index(value)]);
        }
        tags.push(0);
    }
    DenseNodes {
        ids: column(|node| node.id as i64),
        info: Some(info),
        lats: column(|node| node.location().unwrap_or(Location::UNDEFINED).lat.into()),
        lons: column(|node| node.location().unwrap_or(Location::UNDEFINED).lon.into()),
        tags,
    }
}

fn way<'a>(way: &'a Element, strings: &mut Strings<'a>) -> Bytes {
    let (keys, values) = strings.tags(way);
    let info = Some(info(way, strings));
    let nodes = differences(way.nodes().iter().map(|&node| node as i64));
    messages::Way { id: way.id as i64, keys, values, info, nodes, ..Default::default() }
        .encode_to_vec()
        .into()
}

fn relation<'a>(relation: &'a Element, strings: &mut Strings<'a>) -> Bytes {
    let (keys, values) = strings.tags(relation);
    let members = relation.members();
    let message = messages::Relation {
        id: relation.id as i64,
        keys,
        values,
        info: Some(info(relation, strings)),
        roles: members.iter().map(|member| strings.index(member.role())).collect(),
        members: differences(members.iter().map(|member| member.key().id as i64)),
        kinds: members.iter().map(|member| member.key().kind as u32).collect(),
    };
    message.encode_to_vec().into()
}

fn info<'a>(element: &'a Element, strings: &mut Strings<'a>) -> Info {
    let author = &element.author;
    Info {
        version: Some(element.version as i32),
        timestamp: Some(author.timestamp.unix()),
        changeset: Some(author.changeset.into()),
        uid: Some(author.uid as i32),
        user: Some(strings.index(&author.user)),
        visible: (!element.visible).then_some(false),
    }
}

struct Strings<'a> {
    texts: Vec<Bytes>,
    indexes: FxHashMap<&'a str, u32>,
}

impl<'a> Strings<'a> {
    /// Index 0 ends a dense node's tags, so no text may have it.
    fn new() -> Strings<'a> {
        Strings { texts: vec![Bytes::new()], indexes: FxHashMap::default() }
    }

    fn index(&mut self, text: &'a str) -> u32 {
        *self.indexes.entry(text).or_insert_with(|| {
            self.texts.push(Bytes::copy_from_slice(text.as_bytes()));
            self.texts.len() as u32 - 1
        })
    }

    fn tags(&mut self, element: &'a Element) -> (Vec<u32>, Vec<u32>) {
        element.tags.iter().map(|(key, value)| (self.index(key), self.index(value))).unzip()
    }
}
