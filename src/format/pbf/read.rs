//! Reads PBF block by block, so that blocks can be decoded on other threads.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use osmpbf::{Blob, BlobReader, BlobType, Info, PrimitiveBlock, RelMemberType};

use crate::format::header::Header;
use crate::model::{Author, Body, Element, Key, Kind, Location, Member, TagsBuilder, Time};
use crate::sys::input::{ByteCount, Counted, Input};

const REMEDY: &str = "get the file again, or rewrite it with `osmium cat`";
/// Blocks hold 8,000 elements by convention; one that unpacks to far more is a bomb.
const MAX_BLOCK_TEXT_BYTES: usize = 256 << 20;

pub fn is_pbf(start: &[u8]) -> bool {
    start.starts_with(&[0, 0])
        && memchr::memmem::find(&start[..start.len().min(32)], b"OSMHeader").is_some()
}

pub struct BlockReader {
    name: String,
    blobs: BlobReader<Counted<Input>>,
    consumed: ByteCount,
}

impl BlockReader {
    pub fn new(input: Input) -> Result<(BlockReader, Header)> {
        let (name, consumed) = (input.name().to_owned(), ByteCount::default());
        let mut reader = BlockReader { name, blobs: BlobReader::new(consumed.of(input)), consumed };
        let block =
            reader.next()?.with_context(|| format!("{}: no header; {REMEDY}", reader.name))?;
        let header = header(&block.blob).map_err(|error| block.locate(error))?;
        Ok((reader, header))
    }

    pub fn next(&mut self) -> Result<Option<Block>> {
        let offset = self.consumed.get();
        let place = format!("{}: block at byte {offset}", self.name);
        match self.blobs.next() {
            Some(Ok(blob)) => Ok(Some(Block { blob, place })),
            // The library takes a few stray bytes for the end.
            None if self.consumed.get() == offset => Ok(None),
            None => bail!("{place}: the file is cut short; get it again"),
            Some(Err(error)) => bail!("{place}: damaged or cut short ({error}); {REMEDY}"),
        }
    }
}

pub struct Block {
    blob: Blob,
    place: String,
}

impl Block {
    /// The file and offset, for messages.
    pub fn place(&self) -> &str {
        &self.place
    }

    fn locate(&self, error: Error) -> Error {
        anyhow!("{}: {error:#}", self.place)
    }

    /// A visible node that is not on the globe gets no location; old histories have some.
    pub fn decode(&self) -> Result<Vec<Element>> {
        if self.blob.get_type() != BlobType::OsmData {
            return Ok(Vec::new());
        }
        // The library panics on an unknown member type.
        let decoded = catch_unwind(AssertUnwindSafe(|| {
            elements(&self.blob.to_primitiveblock().map_err(unreadable)?)
        }));
        let damaged = |_| Err(anyhow!("an element is damaged; {REMEDY}"));
        decoded.unwrap_or_else(damaged).map_err(|error| self.locate(error))
    }
}

fn unreadable(error: osmpbf::Error) -> Error {
    anyhow!("damaged, or packed with lz4 or zstd in place of zlib ({error}); {REMEDY}")
}

fn header(blob: &Blob) -> Result<Header> {
    let block = blob.to_headerblock().map_err(unreadable)?;
    let mut history = false;
    for feature in block.required_features() {
        match feature.as_str() {
            "OsmSchema-V0.6" | "DenseNodes" => {}
            "HistoricalInformation" => history = true,
            _ => bail!("the file needs the feature {feature:.40?}; {REMEDY}"),
        }
    }
    Ok(Header {
        sequence: block.osmosis_replication_sequence_number().and_then(|n| n.try_into().ok()),
        timestamp: block.osmosis_replication_timestamp().and_then(|s| Time::from_unix(s).known()),
        feed_url: block.osmosis_replication_base_url().map(str::to_owned),
        history,
    })
}

/// The metadata of one element, as the file has it.
#[derive(Default)]
struct Metadata<'a> {
    version: i32,
    deleted: bool,
    milli_timestamp: i64,
    changeset: i64,
    uid: i32,
    user: &'a str,
}

impl<'a> Metadata<'a> {
    fn of(info: &Info<'a>) -> Result<Metadata<'a>> {
        Ok(Metadata {
            version: info.version().unwrap_or(0),
            deleted: info.deleted(),
            milli_timestamp: info.milli_timestamp().unwrap_or(0),
            changeset: info.changeset().unwrap_or(0),
            uid: info.uid().unwrap_or(0),
            user: info.user().transpose().map_err(bad_text)?.unwrap_or(""),
        })
    }
}

fn bad_text(error: osmpbf::Error) -> Error {
    anyhow!("bad text ({error}); {REMEDY}")
}

struct Decoder<'a> {
    strings: Vec<Option<&'a str>>,
    text_bytes: usize,
    tags: TagsBuilder,
    elements: Vec<Element>,
}

impl<'a> Decoder<'a> {
    fn text(&mut self, index: impl TryInto<usize>) -> Result<&'a str> {
        let text = index.try_into().ok().and_then(|index| *self.strings.get(index)?);
        let text =
            text.with_context(|| format!("a tag or role is missing or not UTF-8; {REMEDY}"))?;
        self.count_text(text)?;
        Ok(text)
    }

    fn count_text(&mut self, text: &str) -> Result<()> {
        self.text_bytes += text.len();
        ensure!(
            self.text_bytes <= MAX_BLOCK_TEXT_BYTES,
            "past the limit of 256 MiB of text; {REMEDY}"
        );
        Ok(())
    }

    fn push<I: TryInto<usize>>(
        &mut self,
        key: Key,
        metadata: Metadata,
        tags: impl Iterator<Item = (I, I)>,
        body: Body,
    ) -> Result<()> {
        self.count_text(metadata.user)?;
        let author = Author {
            timestamp: Time::from_unix(metadata.milli_timestamp.max(0) / 1000),
            changeset: metadata.changeset.max(0).try_into().map_err(|_| {
                anyhow!("{key} has changeset {}, past 2^32; renumber it", metadata.changeset)
            })?,
            uid: metadata.uid.max(0) as u32,
            user: metadata.user.into(),
        };
        let (id, version) = (key.id, metadata.version.max(0) as u32);
        if metadata.deleted {
            self.elements.push(Element::tombstone(key, version, author));
            return Ok(());
        }
        for (key, value) in tags {
            let (key, value) = (self.text(key)?, self.text(value)?);
            self.tags.push(key, value);
        }
        let tags = self.tags.take();
        self.elements.push(Element { id, version, visible: true, author, tags, body });
        Ok(())
    }
}

fn id(id: i64) -> Result<u64> {
    id.try_into().map_err(|_| anyhow!("id {id} is negative; run `osmium renumber` first"))
}

fn node_body(nano_lon: i64, nano_lat: i64) -> Body {
    Body::Node(Location::new(nano_lon / 100, nano_lat / 100))
}

fn elements(block: &PrimitiveBlock) -> Result<Vec<Element>> {
    let strings = block.raw_stringtable().iter().map(|bytes| str::from_utf8(bytes).ok()).collect();
    let elements = Vec::with_capacity(8000);
    let mut decoder = Decoder { strings, text_bytes: 0, tags: TagsBuilder::default(), elements };
    for group in block.groups() {
        for node in group.dense_nodes() {
            let metadata = match node.info() {
                None => Metadata::default(),
                Some(info) => Metadata {
                    version: info.version(),
                    deleted: info.deleted(),
                    milli_timestamp: info.milli_timestamp(),
                    changeset: info.changeset(),
                    uid: info.uid(),
                    user: info.user().map_err(bad_text)?,
                },
            };
            let body = node_body(node.nano_lon(), node.nano_lat());
            decoder.push(Kind::Node.key(id(node.id())?), metadata, node.raw_tags(), body)?;
        }
        for node in group.nodes() {
            let (key, body) =
                (Kind::Node.key(id(node.id())?), node_body(node.nano_lon(), node.nano_lat()));
            decoder.push(key, Metadata::of(&node.info())?, node.raw_tags(), body)?;
        }
        for way in group.ways() {
            let body = Body::Way(way.refs().map(id).collect::<Result<_>>()?);
            let key = Kind::Way.key(id(way.id())?);
            decoder.push(key, Metadata::of(&way.info())?, way.raw_tags(), body)?;
        }
        for relation in group.relations() {
            let members = relation.members().map(|member| {
                let kind = match member.member_type {
                    RelMemberType::Node => Kind::Node,
                    RelMemberType::Way => Kind::Way,
                    RelMemberType::Relation => Kind::Relation,
                };
                Ok(Member::new(kind.key(id(member.member_id)?), decoder.text(member.role_sid)?))
            });
            let body = Body::Relation(members.collect::<Result<_>>()?);
            let key = Kind::Relation.key(id(relation.id())?);
            decoder.push(key, Metadata::of(&relation.info())?, relation.raw_tags(), body)?;
        }
    }
    Ok(decoder.elements)
}
