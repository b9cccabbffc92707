//! The optional `node_metadata` table: who last touched each untagged node.
//!
//! Neighbouring ids mostly come from one upload, so nodes are kept in blocks of 64 ids and each
//! entry holds only what differs from the one before. An entry names the version that it
//! describes, which is how one left stale by `osmx update` is recognised.
//!
//! The key is the node id divided by 64. The value lists that block's untagged nodes by id, each as:
//!
//! | Field | Encoding |
//! |---|---|
//! | Id and flags | One byte: the id's low six bits, 0x40 if a time follows, 0x80 if an uploader follows |
//! | Version | Varint |
//! | Time | Zigzag varint: seconds since the previous entry's, or since 1970 |
//! | Uploader | Varints for changeset, uid and the name's length, then the name. Absent if as in the previous entry |

use anyhow::{Context, Result};

use crate::base::model::{Author, Element, Time};
use crate::database::osmx::varint;

const SLOT_BITS: u32 = 6;
const SLOT_MASK: u8 = (1 << SLOT_BITS) - 1;
const NEW_TIME: u8 = 0x40;
const NEW_UPLOADER: u8 = 0x80;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub node: u64,
    pub version: u32,
    pub author: Author,
}

impl Entry {
    /// None for a node that the table leaves out.
    pub fn of(node: &Element) -> Option<Entry> {
        let wanted = node.visible && node.tags.is_empty() && node.author != Author::default();
        wanted.then(|| Entry { node: node.id, version: node.version, author: node.author.clone() })
    }
}

pub fn block_of(node: u64) -> u64 {
    node >> SLOT_BITS
}

/// `entries` are those of one block, by id.
pub fn encode(entries: &[Entry]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let unknown = Author::default();
    let mut previous = &unknown;
    for Entry { node, version, author } in entries {
        let new_time = author.timestamp != previous.timestamp;
        let new_uploader = (author.changeset, author.uid, &author.user)
            != (previous.changeset, previous.uid, &previous.user);
        let flags = u8::from(new_time) * NEW_TIME + u8::from(new_uploader) * NEW_UPLOADER;
        bytes.push(*node as u8 & SLOT_MASK | flags);
        varint::push(&mut bytes, (*version).into());
        if new_time {
            varint::push_signed(&mut bytes, author.timestamp.unix() - previous.timestamp.unix());
        }
        if new_uploader {
            for number in [author.changeset.into(), author.uid.into(), author.user.len() as u64] {
                varint::push(&mut bytes, number);
            }
            bytes.extend_from_slice(author.user.as_bytes());
        }
        previous = author;
    }
    bytes
}

pub fn decode(block: u64, mut bytes: &[u8]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut author = Author::default();
    while !bytes.is_empty() {
        let entry = take_entry(block, &mut bytes, &mut author);
        entries.push(entry.context("a block of node_metadata is cut short")?);
    }
    Ok(entries)
}

fn take_entry(block: u64, bytes: &mut &[u8], author: &mut Author) -> Option<Entry> {
    let head = *bytes.split_off_first()?;
    let version = varint::take(bytes)?.try_into().ok()?;
    if head & NEW_TIME != 0 {
        author.timestamp = Time::plus(author.timestamp, varint::take_signed(bytes)?);
    }
    if head & NEW_UPLOADER != 0 {
        author.changeset = varint::take(bytes)?.try_into().ok()?;
        author.uid = varint::take(bytes)?.try_into().ok()?;
        let length = varint::take(bytes)?.try_into().ok()?;
        author.user = str::from_utf8(bytes.split_off(..length)?).ok()?.into();
    }
    Some(Entry {
        node: block << SLOT_BITS | u64::from(head & SLOT_MASK),
        version,
        author: author.clone(),
    })
}
