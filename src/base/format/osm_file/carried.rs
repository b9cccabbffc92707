//! Files whose ways and relations carry the positions of their members, which may themselves be
//! missing: PBF with `LocationsOnWays`, and Overpass's `out geom`.
//!
//! Such a file is written again in TMPDIR, with the missing members as bare elements in their
//! places. Nothing further on needs to know.

use std::collections::VecDeque;
use std::fs::File;

use anyhow::{Context, Result};
use memchr::memmem;

use super::order::Order;
use super::{OsmFile, Source};
use crate::base::format::header::Header;
use crate::base::format::pbf;
use crate::base::model::{Author, Body, Element, Key, Kind, Location, Placed};
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;
use crate::base::sys::sort::Sorter;

const LOOK_AHEAD_BYTES: usize = 8 << 20;
const SORT_BYTES: usize = 64 << 20;
/// Overpass names no nodes inside a member. They get ids from here up, one for each position.
const FIRST_MADE_UP_ID: u64 = 1 << 61;

pub const UNUSED: &str = "its ways carry positions, which come too late in the file to be used; \
                          ask Overpass for `(._;>;); out meta;`, or run \
                          `osmium cat FILE -o NEW.osm.pbf -f pbf,locations_on_ways=true`";

/// (type, id) and the position or the node ids, as bytes.
type Members = Sorter<((u64, u64), Vec<u8>)>;

/// XML has no header for this, so it takes a look at the first way or relation.
pub fn in_xml(input: &mut Input) -> Result<bool> {
    let mut want = 64 << 10;
    loop {
        let start = input.start(want)?;
        let has_position = |tag: &[u8]| {
            let rest = &start[memmem::find(start, tag)?..];
            Some(memmem::find(&rest[..memchr::memchr(b'>', rest)?], b"lat=").is_some())
        };
        let found = [has_position(b"<nd "), has_position(b"<member ")];
        if found[0].is_some() || start.len() < want || want >= LOOK_AHEAD_BYTES {
            let is_large_overpass = found == [None; 2]
                && memmem::find(&start[..start.len().min(512)], b"Overpass").is_some();
            return Ok(found.contains(&Some(true)) || is_large_overpass);
        }
        want *= 2;
    }
}

pub fn complete(file: OsmFile, order: Order) -> Result<OsmFile> {
    let OsmFile { name, header, mut source, .. } = file;
    let header = Header { history: order.history, ..header };
    let mut members = Members::new(&std::env::temp_dir(), SORT_BYTES);
    let own = temporary_pbf(&name, &header, |writer| {
        let mut held = Vec::new();
        while read_some(&mut source, order, &mut held, &mut members)? {
            let last = held.pop();
            held.drain(..).try_for_each(|element| writer.push(element))?;
            held.extend(last);
        }
        held.into_iter().try_for_each(|element| writer.push(element))
    })?;

    let mut own = Queue { blocks: pbf::BlockReader::new(own)?.0, elements: VecDeque::new() };
    OsmFile::new(temporary_pbf(&name, &header, |writer| {
        let mut written = None;
        members.drain(|((kind, id), bytes)| {
            let key = Kind::ALL[kind as usize].key(id);
            while let Some(element) = own.next_up_to(Some(key))? {
                written = Some(element.key());
                writer.push(element)?;
            }
            if written.replace(key) == Some(key) { Ok(()) } else { writer.push(bare(key, &bytes)) }
        })?;
        std::iter::from_fn(|| own.next_up_to(None).transpose())
            .try_for_each(|element| writer.push(element?))
    })?)
}

fn temporary_pbf(
    name: &str,
    header: &Header,
    fill: impl FnOnce(&mut pbf::Writer) -> Result<()>,
) -> Result<Input> {
    let (output, file): (Output, File) = Output::temporary()?;
    let mut writer = pbf::Writer::new(output, header)?;
    fill(&mut writer)?;
    writer.finish()?;
    Input::rewound(name, file)
}

/// Adds the next elements to `held`; false at the end.
fn read_some(
    source: &mut Source,
    order: Order,
    held: &mut Vec<Element>,
    members: &mut Members,
) -> Result<bool> {
    match source {
        Source::Xml(reader) => reader.next(true, |placed| {
            note_members(&placed, members)?;
            order.push(held, placed.element)
        }),
        Source::Pbf(reader) => {
            let Some(block) = reader.next()? else { return Ok(false) };
            let mut nodes = Vec::new();
            for element in block.decode(&mut |node, location| nodes.push((node, location)))? {
                order.push(held, element).with_context(|| block.place().to_owned())?;
            }
            nodes
                .into_iter()
                .try_for_each(|(node, location)| note_node(node, location, members))?;
            Ok(true)
        }
    }
}

fn note_members(placed: &Placed, members: &mut Members) -> Result<()> {
    for (index, line) in placed.lines.iter().enumerate() {
        let mut ids = Vec::new();
        for vertex in line {
            // Id 0 stands for a node that Overpass has cut off at a box.
            let id = vertex.node.or(vertex.location.map(made_up_id)).unwrap_or(0);
            ids.extend(id.to_ne_bytes());
            vertex.location.map_or(Ok(()), |location| note_node(id, location, members))?;
        }
        let way = placed.element.members().get(index).map(|member| member.key());
        if let Some(way) = way.filter(|member| member.kind == Kind::Way && !ids.is_empty()) {
            members.push(((Kind::Way as u64, way.id), ids))?;
        }
    }
    Ok(())
}

fn note_node(id: u64, location: Location, members: &mut Members) -> Result<()> {
    members.push((
        (Kind::Node as u64, id),
        [location.lon, location.lat].map(i32::to_ne_bytes).concat(),
    ))
}

fn made_up_id(Location { lon, lat }: Location) -> u64 {
    let east = i64::from(lon) + 1_800_000_000;
    let north = i64::from(lat) + 900_000_000;
    FIRST_MADE_UP_ID + (east * 1_800_000_001 + north) as u64
}

fn bare(key: Key, bytes: &[u8]) -> Element {
    let body = match (key.kind, bytes.as_chunks().0) {
        (Kind::Node, &[lon, lat]) => Body::Node(Some(Location {
            lon: i32::from_ne_bytes(lon),
            lat: i32::from_ne_bytes(lat),
        })),
        _ => Body::Way(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect()),
    };
    Element { visible: true, body, ..Element::tombstone(key, 0, Author::default()) }
}

struct Queue {
    blocks: pbf::BlockReader,
    elements: VecDeque<Element>,
}

impl Queue {
    fn next_up_to(&mut self, last: Option<Key>) -> Result<Option<Element>> {
        while self.elements.is_empty() {
            let Some(block) = self.blocks.next()? else { return Ok(None) };
            self.elements = block.decode(&mut |_, _| {})?.into();
        }
        Ok(self.elements.pop_front_if(|element| last.is_none_or(|last| element.key() <= last)))
    }
}
