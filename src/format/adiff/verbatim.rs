//! Recognises an action that is laid out exactly as our writer does it, so that its bytes can be
//! moved in place of being parsed and written again.
//!
//! It accepts only what the XML reader would accept too. It never reports an error: whatever it
//! does not recognise goes to that reader.

use std::ops::Range;

use super::side::indent;
use crate::format::odd::MAX_TEXT_BYTES;
use crate::format::osm_xml::{self, MAX_CHILDREN, MAX_POINTS};
use crate::model::{Key, Kind, Time};

pub(super) const OPENING: &[u8] = b"\n  <action type=\"";
pub(super) const CLOSING: &[u8] = b"</action>";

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

/// `text` starts with the line break before `<action`.
pub(super) fn recognise(text: &[u8]) -> Option<Layout> {
    action(&mut Scanner(text))
}

/// Whether `text` could be the start of an action that `recognise` accepts.
pub(super) fn is_unfinished(text: &[u8]) -> bool {
    let mut scan = Scanner(text);
    action(&mut scan).is_none() && scan.0.len() <= MAX_TEXT_BYTES
}

fn action(scan: &mut Scanner) -> Option<Layout> {
    let len = scan.0.len();
    let offset = |scan: &Scanner| len - scan.0.len();
    scan.expect(OPENING)?;
    let verb = [b"create\"", b"modify\"", b"delete\""].into_iter().find(|verb| scan.eat(*verb))?;
    let changeset = scan.counter(b" changeset=\"")?.filter(|&id| id != 0);
    scan.counter(b" step=\"")?;
    scan.expect(b">\n")?;
    let side = |scan: &mut Scanner, depth, visible| {
        let start = offset(scan);
        Some((scan.element(depth, visible)?, start..offset(scan)))
    };
    let visible = verb != b"delete\"";
    let (key, old, new);
    if verb == b"create\"" {
        ((key, new), old) = (side(scan, 2, true)?, None);
    } else {
        scan.expect(b"    <old>\n")?;
        let before = side(scan, 3, true)?;
        scan.expect(b"    </old>\n    <new>\n")?;
        (key, new) = side(scan, 3, visible)?;
        scan.expect(b"    </new>\n")?;
        old = Some((before.0 == key).then_some(before.1)?);
    }
    scan.expect(b"  </action>")?;
    Some(Layout { key, changeset, visible, old, new, len: offset(scan) })
}

struct Scanner<'a>(&'a [u8]);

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

impl<'a> Scanner<'a> {
    #[inline(always)]
    fn eat(&mut self, literal: &[u8]) -> bool {
        self.0.strip_prefix(literal).map(|rest| self.0 = rest).is_some()
    }

    #[inline(always)]
    fn expect(&mut self, literal: &[u8]) -> Option<()> {
        self.eat(literal).then_some(())
    }

    /// An indented opening, which is left unread unless all of it is there.
    #[inline(always)]
    fn eat_line_start(&mut self, depth: usize, opening: &[u8]) -> bool {
        let mut ahead = Scanner(self.0);
        (ahead.eat(indent(depth)) && ahead.eat(opening)).then(|| *self = ahead).is_some()
    }

    /// Up to 18 digits, which always fit, and then `end`.
    #[inline(always)]
    fn digits(&mut self, end: u8) -> Option<&'a [u8]> {
        let count = self.0.iter().take(19).position(|byte| !byte.is_ascii_digit())?;
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest.strip_prefix(&[end])?;
        (count == 1 || digits.first()? != &b'0').then_some(digits)
    }

    #[inline(always)]
    fn number(&mut self, end: u8) -> Option<u64> {
        Some(self.digits(end)?.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0')))
    }

    /// An optional attribute of 32 bits; the outer None is a mismatch.
    fn counter(&mut self, opening: &[u8]) -> Option<Option<u32>> {
        if self.eat(opening) { self.number(b'"')?.try_into().ok().map(Some) } else { Some(None) }
    }

    #[inline(always)]
    fn degrees(&mut self, opening: &[u8], limit: u64) -> Option<()> {
        self.expect(opening)?;
        self.eat(b"-");
        let whole = self.number(b'.')?;
        let (decimals, rest) = self.0.split_first_chunk::<8>()?;
        self.0 = rest;
        // Seven digits and a quote, in one step: a digit is 0x3_, and still is with 6 added.
        let word = u64::from_le_bytes(*decimals);
        let high_nibbles = |word: u64| word & 0xfff0_f0f0_f0f0_f0f0 == 0x2230_3030_3030_3030;
        (whole < limit && high_nibbles(word) && high_nibbles(word + 0x0006_0606_0606_0606))
            .then_some(())
    }

    /// An optional position, when a space follows.
    #[inline(always)]
    fn location(&mut self) -> Option<()> {
        if self.0.first() == Some(&b' ') {
            self.degrees(b" lat=\"", 90)?;
            self.degrees(b" lon=\"", 180)?;
        }
        Some(())
    }

    /// Escaped text and its closing quote.
    fn text(&mut self) -> Option<&'a str> {
        const REFERENCES: [&str; 7] = ["amp;", "lt;", "gt;", "quot;", "#10;", "#13;", "#9;"];
        let (text, rest) = self.0.split_at(memchr::memchr(b'"', self.0)?);
        self.0 = &rest[1..];
        let text = str::from_utf8(text).ok().filter(|text| text.len() <= MAX_TEXT_BYTES)?;
        let known = |after: &str| REFERENCES.iter().any(|reference| after.starts_with(reference));
        let plain = !text.bytes().any(|byte| matches!(byte, ..0x20 | b'&' | b'<' | b'>' | 0xef));
        let forbidden = |c| matches!(c, ..' ' | '<' | '>' | '\u{fffe}' | '\u{ffff}');
        (plain || !text.contains(forbidden) && text.split('&').skip(1).all(known)).then_some(text)
    }

    fn kind(&mut self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| self.eat(kind.name().as_bytes()))
    }

    fn element(&mut self, depth: usize, visible: bool) -> Option<Key> {
        self.eat_line_start(depth, b"<").then_some(())?;
        let kind = self.kind()?;
        self.expect(b" id=\"")?;
        let key = kind.key(self.number(b'"')?);
        self.counter(b" version=\"")?;
        if self.eat(b" timestamp=\"") {
            Time::parse_full(self.text()?).ok()?;
        }
        self.counter(b" changeset=\"")?;
        self.counter(b" uid=\"")?;
        if self.eat(b" user=\"") {
            self.text()?;
        }
        if !visible {
            return self.eat(b" visible=\"false\"/>\n").then_some(key);
        }
        if kind == Kind::Node {
            self.location()?;
        }
        if !self.eat(b"/>\n") {
            self.expect(b">\n")?;
            self.children(kind, depth + 1)?;
            self.eat_line_start(depth, b"</").then_some(())?;
            self.expect(kind.name().as_bytes())?;
            self.expect(b">\n")?;
        }
        Some(key)
    }

    fn children(&mut self, kind: Kind, depth: usize) -> Option<()> {
        if self.eat_line_start(depth, b"<bounds") {
            self.degrees(b" minlat=\"", 90)?;
            self.degrees(b" minlon=\"", 180)?;
            self.degrees(b" maxlat=\"", 90)?;
            self.degrees(b" maxlon=\"", 180)?;
            self.expect(b"/>\n")?;
        }
        let mut left = Allowance {
            children: MAX_CHILDREN,
            points: MAX_POINTS,
            text_bytes: osm_xml::MAX_TEXT_BYTES,
        };
        while kind == Kind::Way && self.eat_line_start(depth, b"<nd ref=\"") {
            spend(&mut left.children, 1)?;
            self.rest_of_nd()?;
        }
        while kind == Kind::Relation && self.eat_line_start(depth, b"<member type=\"") {
            spend(&mut left.children, 1)?;
            self.rest_of_member(depth, &mut left)?;
        }
        while self.eat_line_start(depth, b"<tag k=\"") {
            let before = self.0.len();
            self.text()?;
            self.expect(b" v=\"")?;
            self.text()?;
            self.expect(b"/>\n")?;
            spend(&mut left.text_bytes, before - self.0.len())?;
        }
        Some(())
    }

    fn rest_of_member(&mut self, depth: usize, left: &mut Allowance) -> Option<()> {
        let kind = self.kind()?;
        self.expect(b"\" ref=\"")?;
        self.digits(b'"')?;
        self.expect(b" role=\"")?;
        spend(&mut left.text_bytes, self.text()?.len())?;
        if kind == Kind::Way && self.eat(b">\n") {
            // Nearly every line of an adiff is one of these, at the depth of a wrapped side.
            while depth == 4 && self.eat(b"          <nd ref=\"")
                || self.eat_line_start(depth + 1, b"<nd ref=\"")
            {
                spend(&mut left.points, 1)?;
                self.rest_of_nd()?;
            }
            return self.eat_line_start(depth, b"</member>\n").then_some(());
        }
        if kind == Kind::Node {
            self.location()?;
        }
        self.expect(b"/>\n")
    }

    #[inline(always)]
    fn rest_of_nd(&mut self) -> Option<()> {
        self.digits(b'"')?;
        self.location()?;
        self.expect(b"/>\n")
    }
}
