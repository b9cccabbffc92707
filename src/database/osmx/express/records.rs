//! Table values: the twelve bytes of a location, and the Cap'n Proto messages.

use anyhow::Result;
use capnp::message::{self, ReaderOptions, ScratchSpaceHeapAllocator};
use capnp::serialize::{self, NoAllocSliceSegments};
use capnp::text_list;

use crate::base::model::{Author, Body, Element, Kind, Location, Member, Tags, TagsBuilder, Time};

#[allow(unused, missing_docs, clippy::all, clippy::undocumented_unsafe_blocks)]
mod schema {
    include!("records_capnp.rs");
}

pub fn encode_location(location: Option<Location>, version: u32) -> [u8; 12] {
    let location = location.unwrap_or(Location::UNDEFINED);
    let mut bytes = [0; 12];
    let words = [location.lon.to_ne_bytes(), location.lat.to_ne_bytes(), version.to_ne_bytes()];
    bytes.copy_from_slice(words.as_flattened());
    bytes
}

/// The location, unless it is libosmium's "undefined", and the version.
pub fn decode_location(bytes: &[u8]) -> Result<(Option<Location>, u32)> {
    let (&[lon, lat, version], []) = bytes.as_chunks::<4>() else {
        anyhow::bail!("a location has {} bytes, not 12", bytes.len());
    };
    let location = Location::new(i32::from_ne_bytes(lon).into(), i32::from_ne_bytes(lat).into());
    Ok((location, u32::from_ne_bytes(version)))
}

/// Builds messages in one reused segment.
pub struct Encoder(Vec<capnp::Word>);

impl Encoder {
    pub fn new() -> Encoder {
        Encoder(capnp::Word::allocate_zeroed_vec(1024))
    }

    /// Appends a message for each element to `out`, and tells `written` where it ends.
    pub fn encode<'a>(
        &mut self,
        elements: impl Iterator<Item = &'a Element>,
        out: &mut Vec<u8>,
        mut written: impl FnMut(&Element, usize),
    ) -> Result<()> {
        let mut allocator =
            ScratchSpaceHeapAllocator::new(capnp::Word::words_to_bytes_mut(&mut self.0));
        for element in elements {
            let mut message = message::Builder::new(&mut allocator);
            fill(&mut message, element);
            serialize::write_message(&mut *out, &message)?;
            written(element, out.len());
        }
        Ok(())
    }
}

fn fill(message: &mut message::Builder<impl message::Allocator>, element: &Element) {
    let texts = 2 * element.tags.iter().count() as u32;
    let fill_tags = |mut list: text_list::Builder| {
        for (index, text) in (0..).zip(element.tags.iter().flat_map(<[_; 2]>::from)) {
            list.set(index, text);
        }
    };
    let mut metadata = match &element.body {
        Body::Node(_) => {
            let mut node = message.init_root::<schema::node::Builder>();
            fill_tags(node.reborrow().init_tags(texts));
            node.init_metadata()
        }
        Body::Way(nodes) => {
            let mut way = message.init_root::<schema::way::Builder>();
            let mut list = way.reborrow().init_nodes(nodes.len() as u32);
            (0..).zip(nodes).for_each(|(index, &node)| list.set(index, node));
            fill_tags(way.reborrow().init_tags(texts));
            way.init_metadata()
        }
        Body::Relation(members) => {
            let mut relation = message.init_root::<schema::relation::Builder>();
            fill_tags(relation.reborrow().init_tags(texts));
            let mut list = relation.reborrow().init_members(members.len() as u32);
            for (index, member) in (0..).zip(members) {
                let mut entry = list.reborrow().get(index);
                entry.set_ref(member.key().id);
                entry.set_role(member.role());
                entry.set_kind(match member.key().kind {
                    Kind::Node => schema::Kind::Node,
                    Kind::Way => schema::Kind::Way,
                    Kind::Relation => schema::Kind::Relation,
                });
            }
            relation.init_metadata()
        }
    };
    metadata.set_version(element.version);
    metadata.set_timestamp(element.author.timestamp.unix() as u64);
    metadata.set_changeset(element.author.changeset);
    metadata.set_uid(element.author.uid);
    metadata.set_user(element.author.user.as_str());
}

/// The message is read in place. LMDB keeps these values on 8-byte boundaries.
fn open(mut bytes: &[u8]) -> capnp::Result<message::Reader<NoAllocSliceSegments<'_>>> {
    serialize::read_message_from_flat_slice_no_alloc(&mut bytes, ReaderOptions::new())
}

/// A node comes without its location, which is in another table.
pub fn decode(kind: Kind, id: u64, bytes: &[u8]) -> Result<Element> {
    let message = open(bytes)?;
    let (body, tags, metadata) = match kind {
        Kind::Node => {
            let node = message.get_root::<schema::node::Reader>()?;
            (Body::Node(None), node.get_tags()?, node.get_metadata()?)
        }
        Kind::Way => {
            let way = message.get_root::<schema::way::Reader>()?;
            (Body::Way(way.get_nodes()?.iter().collect()), way.get_tags()?, way.get_metadata()?)
        }
        Kind::Relation => {
            let relation = message.get_root::<schema::relation::Reader>()?;
            let members =
                relation.get_members()?.iter().map(decode_member).collect::<Result<_>>()?;
            (Body::Relation(members), relation.get_tags()?, relation.get_metadata()?)
        }
    };
    let author = Author {
        timestamp: Time::from_unix(metadata.get_timestamp() as i64),
        changeset: metadata.get_changeset(),
        uid: metadata.get_uid(),
        user: text(metadata.get_user()?).into(),
    };
    let version = metadata.get_version();
    let tags = decode_tags(tags)?;
    Ok(Element { id, version, visible: true, author, tags, body })
}

pub fn decode_way_nodes(bytes: &[u8]) -> Result<Vec<u64>> {
    Ok(open(bytes)?.get_root::<schema::way::Reader>()?.get_nodes()?.iter().collect())
}

fn decode_member(member: schema::member::Reader) -> Result<Member> {
    let kind = match member.get_kind()? {
        schema::Kind::Node => Kind::Node,
        schema::Kind::Way => Kind::Way,
        schema::Kind::Relation => Kind::Relation,
    };
    Ok(Member::new(kind.key(member.get_ref()), &text(member.get_role()?)))
}

fn decode_tags(list: text_list::Reader) -> Result<Tags> {
    let mut tags = TagsBuilder::default();
    let mut texts = list.iter();
    while let (Some(key), Some(value)) = (texts.next(), texts.next()) {
        tags.push(&text(key?), &text(value?));
    }
    Ok(tags.take())
}

/// OSMExpress stores whatever bytes its input had; one bad name must not stop the feed.
fn text(text: capnp::text::Reader<'_>) -> std::borrow::Cow<'_, str> {
    // The strict check is much the faster one.
    str::from_utf8(text.0).map_or_else(|_| String::from_utf8_lossy(text.0), Into::into)
}
