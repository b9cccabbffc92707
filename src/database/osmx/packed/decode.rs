//! Reads a block of elements. Every function gives None for bytes that `encode` cannot have written.

use super::encode::{FLAG_BITS, HAS_TAGS, NEW_TIME, NEW_UPLOADER};
use crate::base::format::osm_xml::MAX_TEXT_BYTES;
use crate::base::model::{Author, Body, Element, Kind, Location, Member, TagsBuilder, Time};
use crate::database::osmx::varint::{take, take_difference, take_signed};

/// Steps through the ids of a block, with each one's position or node list.
pub struct Shapes<'a> {
    kind: Kind,
    bytes: &'a [u8],
    pub id: u64,
    position: [u64; 2],
    list: &'a [u8],
}

impl<'a> Shapes<'a> {
    /// Also returns the bytes of the details.
    fn split(kind: Kind, mut content: &'a [u8]) -> Option<(Shapes<'a>, &'a [u8])> {
        let bytes = take_counted(&mut content)?;
        Some((Shapes { kind, bytes, id: 0, position: [0; 2], list: &[] }, content))
    }

    /// Calls `visit` on each of the sorted `ids` that the block has.
    pub fn find(
        kind: Kind,
        content: &'a [u8],
        mut ids: &[u64],
        mut visit: impl FnMut(&Shapes) -> Option<()>,
    ) -> Option<()> {
        let (mut shapes, _) = Shapes::split(kind, content)?;
        while !ids.is_empty() && !shapes.bytes.is_empty() {
            shapes.step()?;
            if is_next(&mut ids, shapes.id) {
                visit(&shapes)?;
            }
        }
        Some(())
    }

    #[inline(always)]
    fn step(&mut self) -> Option<()> {
        self.id = self.id.checked_add(take(&mut self.bytes)?)?;
        match self.kind {
            Kind::Node => {
                take_difference(&mut self.bytes, &mut self.position[0])?;
                take_difference(&mut self.bytes, &mut self.position[1])?;
            }
            Kind::Way => self.list = take_counted(&mut self.bytes)?,
            Kind::Relation => {}
        }
        Some(())
    }

    pub fn location(&self) -> Option<Location> {
        Location::new(self.position[0] as i64, self.position[1] as i64)
    }

    pub fn nodes(&self) -> Option<Vec<u64>> {
        let mut list = self.list;
        let mut node = 0;
        let mut nodes = Vec::with_capacity(list.iter().filter(|&&byte| byte < 0x80).count());
        while !list.is_empty() {
            nodes.push(take_difference(&mut list, &mut node)?);
        }
        Some(nodes)
    }
}

/// Drops the sorted `ids` up to `id`, and says whether that was among them.
#[inline(always)]
pub fn is_next(ids: &mut &[u64], id: u64) -> bool {
    let mut last = None;
    while ids.first().is_some_and(|&first| first <= id) {
        last = ids.split_off_first();
    }
    last == Some(&id)
}

/// Adds the elements with the sorted `ids`, or else all, to `elements`.
pub fn elements(
    kind: Kind,
    content: &[u8],
    mut ids: Option<&[u64]>,
    elements: &mut Vec<Element>,
) -> Option<()> {
    let (mut shapes, bytes) = Shapes::split(kind, content)?;
    let mut details = Details { bytes, ..Details::default() };
    let mut tags = TagsBuilder::default();
    while !shapes.bytes.is_empty() && ids.is_none_or(|ids| !ids.is_empty()) {
        shapes.step()?;
        details.step(kind)?;
        if ids.as_mut().is_none_or(|ids| is_next(ids, shapes.id)) {
            elements.push(details.element(&shapes, &mut tags)?);
        }
    }
    Some(())
}

pub fn ids(kind: Kind, content: &[u8], only_tagged: bool) -> Option<Vec<u64>> {
    let (mut shapes, bytes) = Shapes::split(kind, content)?;
    let mut details = Details { bytes, ..Details::default() };
    let mut ids = Vec::new();
    while !shapes.bytes.is_empty() {
        shapes.step()?;
        if only_tagged {
            details.step(kind)?;
        }
        if !only_tagged || !details.tags.is_empty() {
            ids.push(shapes.id);
        }
    }
    Some(ids)
}

/// The details of one element after another. Texts are checked only when they are used.
#[derive(Default)]
struct Details<'a> {
    bytes: &'a [u8],
    texts: Vec<&'a [u8]>,
    users: Vec<(u32, &'a [u8])>,
    version: u32,
    seconds: i64,
    changeset: u32,
    user: (u32, &'a [u8]),
    tags: Vec<[&'a [u8]; 2]>,
    members: Vec<(Kind, u64, &'a [u8])>,
    /// Of this element, which could otherwise name one long text again and again.
    text_bytes: usize,
}

impl<'a> Details<'a> {
    #[inline(always)]
    fn step(&mut self, kind: Kind) -> Option<()> {
        let head = take(&mut self.bytes)?;
        self.version = (head >> FLAG_BITS).try_into().ok()?;
        self.text_bytes = 0;
        if head & NEW_TIME != 0 {
            self.seconds = self.seconds.checked_add(take_signed(&mut self.bytes)?)?;
        }
        if head & NEW_UPLOADER != 0 {
            let changeset = take_signed(&mut self.bytes)?.checked_add(self.changeset.into())?;
            (self.changeset, self.user) = (changeset.try_into().ok()?, self.take_user()?);
        }
        self.tags.clear();
        if head & HAS_TAGS != 0 {
            for _ in 0..take(&mut self.bytes)? {
                let tag = [self.take_text()?, self.take_text()?];
                self.tags.push(tag);
            }
        }
        if kind == Kind::Relation { self.take_members() } else { Some(()) }
    }

    fn take_members(&mut self) -> Option<()> {
        self.members.clear();
        let mut id = 0;
        for _ in 0..take(&mut self.bytes)? {
            let kind = *Kind::ALL.get(usize::from(*self.bytes.split_off_first()?))?;
            let member = (kind, take_difference(&mut self.bytes, &mut id)?, self.take_text()?);
            self.members.push(member);
        }
        Some(())
    }

    fn take_user(&mut self) -> Option<(u32, &'a [u8])> {
        let number = usize::try_from(take(&mut self.bytes)?).ok()?;
        if number == self.users.len() {
            let user = (take(&mut self.bytes)?.try_into().ok()?, self.take_text()?);
            self.users.push(user);
        }
        self.users.get(number).copied()
    }

    fn take_text(&mut self) -> Option<&'a [u8]> {
        let head = usize::try_from(take(&mut self.bytes)?).ok()?;
        let text = if head % 2 == 1 {
            *self.texts.get(head / 2)?
        } else {
            let text = self.bytes.split_off(..head / 2)?;
            self.texts.push(text);
            text
        };
        self.text_bytes += text.len();
        // With room for text that grew when it was mended.
        (self.text_bytes <= 4 * MAX_TEXT_BYTES).then_some(text)
    }

    fn element(&self, shapes: &Shapes, tags: &mut TagsBuilder) -> Option<Element> {
        let text = |bytes| str::from_utf8(bytes).ok();
        for [key, value] in &self.tags {
            tags.push(text(key)?, text(value)?);
        }
        let member = |&(kind, id, role): &(Kind, u64, &'a [u8])| {
            Some(Member::new(kind.key(id), text(role)?))
        };
        let body = match shapes.kind {
            Kind::Node => Body::Node(shapes.location()),
            Kind::Way => Body::Way(shapes.nodes()?.into()),
            Kind::Relation => {
                Body::Relation(self.members.iter().map(member).collect::<Option<_>>()?)
            }
        };
        let author = Author {
            timestamp: Time::from_unix(self.seconds),
            changeset: self.changeset,
            uid: self.user.0,
            user: text(self.user.1)?.into(),
        };
        Some(Element {
            id: shapes.id,
            version: self.version,
            visible: true,
            author,
            tags: tags.take(),
            body,
        })
    }
}

#[inline(always)]
fn take_counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let count = usize::try_from(take(bytes)?).ok()?;
    bytes.split_off(..count)
}
