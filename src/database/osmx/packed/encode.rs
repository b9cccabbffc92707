//! Writes a block of elements. Their shapes, which are ids, positions and node lists, come before
//! their details, so that looking up geometry reads no text.
//!
//! A block is the length of its shapes, then each element's shape, then each one's details.
//!
//! | Field | Encoding |
//! |---|---|
//! | Shape: id | Its distance from the previous id |
//! | Shape of a node | Steps of longitude and latitude, in 1e-7 degrees. Both at 2^31 - 1 mean no position |
//! | Shape of a way | The length in bytes of its node list, then steps of the node ids, from 0 in each way |
//! | Details: version and flags | The version times 8, plus 1 if tags follow, 2 if a time does, and 4 if an uploader does |
//! | Time | A step, in seconds |
//! | Uploader | A step of the changeset, and the user's number in this block. A new user adds the uid, and the name as a text |
//! | Tags | Their count, then key and value as texts |
//! | A relation's members | Their count; for each a byte for the type, a step of the id (from 0 in each relation), and the role as a text |
//! | A text | New in this block: twice its length, then its bytes. Otherwise twice its number, plus 1 |

use rustc_hash::FxHashMap;

use super::block::{CHECKSUM_BYTES, Entry, PAGE_BYTES};
use crate::base::model::{Author, Body, Element, Location};
use crate::database::osmx::varint::{push, push_difference, push_signed};

pub const HAS_TAGS: u64 = 1;
pub const NEW_TIME: u64 = 2;
pub const NEW_UPLOADER: u64 = 4;
pub const FLAG_BITS: u32 = 3;
/// The checksum, and the length of the shapes in a block that fits a page.
const FRAME_BYTES: usize = CHECKSUM_BYTES + 2;

impl Entry for Element {
    fn id(&self) -> u64 {
        self.id
    }

    fn encode(elements: &[Element], target_bytes: usize) -> (Vec<u8>, usize) {
        let unknown = Author::default();
        let mut shapes = Shapes::default();
        let mut details = Details::after(&unknown);
        let mut count = 0;
        for element in elements {
            let before = (shapes.bytes.len(), details.bytes.len());
            shapes.push(element);
            details.push(element);
            let size = FRAME_BYTES + shapes.bytes.len() + details.bytes.len();
            if size > PAGE_BYTES && count > 0 {
                shapes.bytes.truncate(before.0);
                details.bytes.truncate(before.1);
                break;
            }
            count += 1;
            if size >= target_bytes {
                break;
            }
        }
        let mut content = Vec::with_capacity(PAGE_BYTES);
        push(&mut content, shapes.bytes.len() as u64);
        content.append(&mut shapes.bytes);
        content.append(&mut details.bytes);
        (content, count)
    }
}

#[derive(Default)]
struct Shapes {
    bytes: Vec<u8>,
    id: u64,
    position: [u64; 2],
    list: Vec<u8>,
}

impl Shapes {
    fn push(&mut self, element: &Element) {
        push(&mut self.bytes, element.id - std::mem::replace(&mut self.id, element.id));
        match &element.body {
            Body::Node(location) => {
                let Location { lon, lat } = location.unwrap_or(Location::UNDEFINED);
                push_difference(&mut self.bytes, &mut self.position[0], i64::from(lon) as u64);
                push_difference(&mut self.bytes, &mut self.position[1], i64::from(lat) as u64);
            }
            Body::Way(nodes) => {
                let mut previous = 0;
                nodes.iter().for_each(|&node| push_difference(&mut self.list, &mut previous, node));
                push(&mut self.bytes, self.list.len() as u64);
                self.bytes.append(&mut self.list);
            }
            Body::Relation(_) => {}
        }
    }
}

struct Details<'a> {
    bytes: Vec<u8>,
    author: &'a Author,
    /// Each text and user is written out once, and named by its number from then on.
    texts: FxHashMap<&'a str, u64>,
    users: FxHashMap<(u32, &'a str), u64>,
}

impl<'a> Details<'a> {
    fn after(author: &'a Author) -> Details<'a> {
        let texts = FxHashMap::with_capacity_and_hasher(256, Default::default());
        Details {
            bytes: Vec::with_capacity(PAGE_BYTES),
            author,
            texts,
            users: FxHashMap::default(),
        }
    }

    fn push(&mut self, element: &'a Element) {
        let author = &element.author;
        let previous = std::mem::replace(&mut self.author, &element.author);
        let has_tags = !element.tags.is_empty();
        let new_time = author.timestamp != previous.timestamp;
        let new_uploader = (author.changeset, author.uid, &author.user)
            != (previous.changeset, previous.uid, &previous.user);
        let flags = u64::from(has_tags) * HAS_TAGS
            + u64::from(new_time) * NEW_TIME
            + u64::from(new_uploader) * NEW_UPLOADER;
        push(&mut self.bytes, u64::from(element.version) << FLAG_BITS | flags);
        if new_time {
            push_signed(&mut self.bytes, author.timestamp.unix() - previous.timestamp.unix());
        }
        if new_uploader {
            push_signed(
                &mut self.bytes,
                i64::from(author.changeset) - i64::from(previous.changeset),
            );
            self.user(author);
        }
        if has_tags {
            push(&mut self.bytes, element.tags.len() as u64);
            for (key, value) in element.tags.iter() {
                self.text(key);
                self.text(value);
            }
        }
        if let Body::Relation(members) = &element.body {
            push(&mut self.bytes, members.len() as u64);
            let mut previous = 0;
            for member in members {
                self.bytes.push(member.key().kind as u8);
                push_difference(&mut self.bytes, &mut previous, member.key().id);
                self.text(member.role());
            }
        }
    }

    fn user(&mut self, author: &'a Author) {
        let next = self.users.len() as u64;
        let number = *self.users.entry((author.uid, &author.user)).or_insert(next);
        push(&mut self.bytes, number);
        if number == next {
            push(&mut self.bytes, author.uid.into());
            self.text(&author.user);
        }
    }

    fn text(&mut self, text: &'a str) {
        let next = self.texts.len() as u64;
        let number = *self.texts.entry(text).or_insert(next);
        if number == next {
            push(&mut self.bytes, 2 * text.len() as u64);
            self.bytes.extend_from_slice(text.as_bytes());
        } else {
            push(&mut self.bytes, 2 * number + 1);
        }
    }
}
