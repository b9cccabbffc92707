//! Recognises an action that is laid out exactly as our writer does it. Its bytes can then be moved
//! in place of being parsed and written again, or its sides be built without the XML reader. For building,
//! attributes may also stand as osmx-adiff-builder has them.
//!
//! Every byte is checked, also in the lines of members, most of which are parsed only when asked for.
//! Whatever is not recognised goes to the XML reader.

mod sides;

use std::ops::Range;

use self::sides::Geometry;
pub(super) use self::sides::Sides;
use super::side::indent;
use crate::base::format::odd::MAX_TEXT_BYTES;
use crate::base::format::osm_xml::{self, MAX_CHILDREN, MAX_POINTS};
use crate::base::format::scanner::Scanner;
use crate::base::model::{Author, Body, Element, Key, Kind, Vertex};

pub(super) const OPENING: &[u8] = b"\n  <action type=\"";
pub(super) const CLOSING: &[u8] = b"</action>";
/// How many members may go in a row, with those after them still known from the old side.
const MAX_DROPPED_MEMBERS: usize = 32;

/// An action whose sides are whole lines of finished XML.
pub struct ActionText<'a> {
    pub key: Key,
    pub changeset: Option<u32>,
    pub visible: bool,
    pub old: Option<&'a [u8]>,
    pub new: &'a [u8],
}

/// The same, as positions in the text.
pub(super) struct Layout {
    key: Key,
    pub changeset: Option<u32>,
    pub step: Option<u32>,
    visible: bool,
    old: Option<Range<usize>>,
    new: Range<usize>,
    pub len: usize,
}

impl Layout {
    pub fn of(self, text: &[u8]) -> ActionText<'_> {
        let Layout { key, changeset, visible, old, new, .. } = self;
        ActionText { key, changeset, visible, old: old.map(|old| &text[old]), new: &text[new] }
    }
}

/// `text` starts with the line break before `<action`. The sides are built in `sides`.
pub(super) fn recognise(text: &[u8], sides: Option<&mut Sides>) -> Option<Layout> {
    Recogniser::new(text, sides).action()
}

/// Whether `text` could be the start of an action that `recognise` accepts.
pub(super) fn is_unfinished(text: &[u8]) -> bool {
    let mut recogniser = Recogniser::new(text, None);
    recogniser.action().is_none() && recogniser.scan.0.len() <= MAX_TEXT_BYTES
}

struct Recogniser<'a> {
    scan: Scanner<'a>,
    sides: Option<&'a mut Sides>,
    order: Order,
    /// Most come again on the new side, byte for byte, and need only be compared there.
    old_members: Vec<MemberText<'a>>,
    /// As do these.
    old_tags: &'a [u8],
}

/// Of attributes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Ours,
    Any,
}

#[derive(Clone, Copy)]
struct MemberText<'a> {
    key: Key,
    text: &'a [u8],
    points: usize,
    role_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SideKind {
    Created,
    Old,
    /// The old side of a deletion.
    Last,
    New,
    Deleted,
}

/// What a side may still have within the XML reader's limits.
struct Allowance {
    children: usize,
    points: usize,
    text_bytes: usize,
}

#[inline(always)]
fn spend(left: &mut usize, amount: usize) -> Option<()> {
    left.checked_sub(amount).map(|rest| *left = rest)
}

impl<'a> Recogniser<'a> {
    fn new(text: &'a [u8], mut sides: Option<&'a mut Sides>) -> Recogniser<'a> {
        sides.iter_mut().for_each(|sides| sides.clear());
        let order = if sides.is_some() { Order::Any } else { Order::Ours };
        Recogniser { scan: Scanner(text), sides, order, old_members: Vec::new(), old_tags: b"" }
    }

    fn action(&mut self) -> Option<Layout> {
        let start = self.scan;
        self.scan.expect(OPENING)?;
        let verbs = [b"create\"", b"modify\"", b"delete\""];
        let verb = verbs.into_iter().find(|verb| self.scan.eat(*verb))?;
        let changeset = self.scan.counter(b" changeset=\"")?.filter(|&id| id != 0);
        let step = self.scan.counter(b" step=\"")?;
        self.scan.expect(b">\n")?;
        let side = |this: &mut Self, side| {
            let from = this.scan.since(start).len();
            Some((this.element(side)?, from..this.scan.since(start).len()))
        };
        let visible = verb != b"delete\"";
        let (key, old, new);
        if verb == b"create\"" {
            (key, new) = side(self, SideKind::Created)?;
            old = None;
        } else {
            self.scan.expect(b"    <old>\n")?;
            let before = side(self, if visible { SideKind::Old } else { SideKind::Last })?;
            self.scan.expect(b"    </old>\n    <new>\n")?;
            (key, new) = side(self, if visible { SideKind::New } else { SideKind::Deleted })?;
            self.scan.expect(b"    </new>\n")?;
            old = Some((before.0 == key).then_some(before.1)?);
        }
        self.scan.expect(b"  </action>")?;
        Some(Layout { key, changeset, step, visible, old, new, len: self.scan.since(start).len() })
    }

    fn element(&mut self, side: SideKind) -> Option<Key> {
        let depth = if side == SideKind::Created { 2 } else { 3 };
        eat_line_start(&mut self.scan, depth, b"<").then_some(())?;
        let element = head(&mut self.scan, side != SideKind::Deleted, self.order)?;
        let key = element.key();
        if !self.scan.eat(b"/>\n") {
            (element.visible && self.scan.eat(b">\n")).then_some(())?;
            self.children(key.kind, side, depth + 1)?;
            eat_line_start(&mut self.scan, depth, b"</").then_some(())?;
            (self.scan.kind()? == key.kind && self.scan.eat(b">\n")).then_some(())?;
        }
        self.sides.as_mut().map_or(Some(()), |sides| sides.finish(element))?;
        Some(key)
    }

    fn children(&mut self, kind: Kind, side: SideKind, depth: usize) -> Option<()> {
        let scan = &mut self.scan;
        if eat_line_start(scan, depth, b"<bounds") {
            scan.degrees(b" minlat=\"", 90)?;
            scan.degrees(b" minlon=\"", 180)?;
            scan.degrees(b" maxlat=\"", 90)?;
            scan.degrees(b" maxlon=\"", 180)?;
            scan.expect(b"/>\n")?;
        }
        let mut left = Allowance {
            children: MAX_CHILDREN,
            points: MAX_POINTS,
            text_bytes: osm_xml::MAX_TEXT_BYTES,
        };
        while kind == Kind::Way
            && let Some(vertex) = nd_line(scan, depth, self.order)
        {
            spend(&mut left.children, 1)?;
            self.sides.iter_mut().for_each(|sides| sides.vertex(vertex));
        }
        if kind == Kind::Relation {
            self.members(side, depth, &mut left)?;
        }
        self.tags(side, depth, &mut left)
    }

    fn tags(&mut self, side: SideKind, depth: usize, left: &mut Allowance) -> Option<()> {
        let start = self.scan;
        let scan = &mut self.scan;
        if side == SideKind::New && !self.old_tags.is_empty() && scan.eat(self.old_tags) {
            self.sides.iter_mut().for_each(|sides| sides.old_tags());
        }
        while eat_line_start(scan, depth, b"<tag k=\"") {
            let [key, value] = scan.rest_of_tag()?;
            scan.expect(b"\n")?;
            self.sides.iter_mut().for_each(|sides| sides.tag(&key, &value));
        }
        self.old_tags = scan.since(start);
        spend(&mut left.text_bytes, self.old_tags.len())
    }

    fn members(&mut self, side: SideKind, depth: usize, left: &mut Allowance) -> Option<()> {
        // The old member that is likely to come next.
        let mut next = if side == SideKind::New { 0 } else { usize::MAX };
        loop {
            let start = self.scan;
            let member = match self.old_members.get(next) {
                Some(&old) if self.scan.eat(old.text) => {
                    self.sides.iter_mut().for_each(|sides| sides.old_member(next));
                    next += 1;
                    old
                }
                _ if eat_line_start(&mut self.scan, depth, b"<member type=\"") => {
                    let member = self.rest_of_member(start, side, depth)?;
                    let mut ahead = self.old_members.iter().skip(next).take(MAX_DROPPED_MEMBERS);
                    next += ahead.position(|old| old.key == member.key).map_or(0, |at| at + 1);
                    member
                }
                _ => return Some(()),
            };
            spend(&mut left.children, 1)?;
            spend(&mut left.points, member.points)?;
            spend(&mut left.text_bytes, member.role_bytes)?;
            if side == SideKind::Old {
                self.old_members.push(member);
            }
        }
    }

    fn rest_of_member(
        &mut self,
        start: Scanner<'a>,
        side: SideKind,
        depth: usize,
    ) -> Option<MemberText<'a>> {
        let scan = &mut self.scan;
        let (key, role) = scan.rest_of_member_start()?;
        let mut points = 0;
        let geometry = if key.kind == Kind::Way && scan.eat(b">\n") {
            let line = *scan;
            points = skip_line(scan, depth + 1, self.order);
            let text = scan.since(line);
            eat_line_start(scan, depth, b"</member>\n").then_some(())?;
            Geometry::Line { text, points, may_recur: side == SideKind::Old }
        } else {
            let point = if key.kind == Kind::Node { Some(scan.location()?) } else { None };
            scan.expect(b"/>\n")?;
            point.map_or(Geometry::None, Geometry::Point)
        };
        self.sides.iter_mut().for_each(|sides| sides.member(key, &role, geometry));
        Some(MemberText { key, text: scan.since(start), points, role_bytes: role.len() })
    }
}

/// An indented opening, which is left unread unless all of it is there.
#[inline(always)]
fn eat_line_start(scan: &mut Scanner, depth: usize, opening: &[u8]) -> bool {
    let mut ahead = *scan;
    // A comparison of fixed length needs no call.
    let is_indented = match depth {
        2 => ahead.eat(indent(2)),
        3 => ahead.eat(indent(3)),
        4 => ahead.eat(indent(4)),
        _ => ahead.eat(indent(5)),
    };
    (is_indented && ahead.eat(opening)).then(|| *scan = ahead).is_some()
}

/// The element as far as its own attributes tell.
fn head(scan: &mut Scanner, visible: bool, order: Order) -> Option<Element> {
    let kind = scan.kind()?;
    scan.expect(b" id=\"")?;
    let mut element = Element::tombstone(kind.key(scan.number(b'"')?), 0, Author::default());
    element.visible = true;
    // A bit for each attribute that has come, by its place in our order.
    let mut seen = 0_u8;
    while scan.0.starts_with(b" ") {
        let place = attribute(scan, &mut element, order)?;
        let clashes = if order == Order::Ours { seen >> place } else { seen >> place & 1 };
        seen |= (clashes == 0).then_some(1 << place)?;
    }
    // The builder gives a deleted node its last position.
    if !element.visible && element.location().is_some() {
        element.body = (order == Order::Any).then_some(Body::Node(None))?;
    }
    (element.visible == visible).then_some(element)
}

/// Returns its place in our order.
#[inline(always)]
fn attribute(scan: &mut Scanner, element: &mut Element, order: Order) -> Option<u8> {
    let author = &mut element.author;
    Some(if let Some(version) = scan.counter(b" version=\"")? {
        element.version = version;
        0
    } else if scan.eat(b" timestamp=\"") {
        author.timestamp = scan.time()?;
        1
    } else if let Some(changeset) = scan.counter(b" changeset=\"")? {
        author.changeset = changeset;
        2
    } else if let Some(uid) = scan.counter(b" uid=\"")? {
        author.uid = uid;
        3
    } else if scan.eat(b" user=\"") {
        author.user = scan.text()?.into();
        4
    } else if scan.eat(b" visible=\"false\"") {
        element.visible = false;
        5
    } else {
        let Body::Node(location) = &mut element.body else { return None };
        *location =
            if order == Order::Ours { scan.location() } else { scan.location_in_any_order() }?;
        6
    })
}

/// Checks a member's `<nd>` lines, and counts them.
fn skip_line(scan: &mut Scanner, depth: usize, order: Order) -> usize {
    std::iter::from_fn(|| nd_line(scan, depth, order)).count()
}

/// It is left unread unless all of it is there.
#[inline(always)]
fn nd_line(scan: &mut Scanner, depth: usize, order: Order) -> Option<Vertex> {
    let mut ahead = *scan;
    let vertex = if order == Order::Ours {
        eat_line_start(&mut ahead, depth, b"<nd ref=\"").then_some(())?;
        let vertex = Vertex { node: Some(ahead.number(b'"')?), location: ahead.location()? };
        ahead.eat(b"/>").then_some(vertex)?
    } else {
        eat_line_start(&mut ahead, depth, b"").then_some(())?;
        ahead.vertex().filter(|vertex| vertex.node.is_some())?
    };
    ahead.eat(b"\n").then(|| *scan = ahead).map(|()| vertex)
}
