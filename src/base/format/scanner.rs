//! The pieces of XML that programs write in one way only, read far faster than the XML reader can.
//!
//! It accepts only what that reader would accept without a warning, and finds the same values. It
//! never reports an error: None sends the text to that reader.

use std::borrow::Cow;

use jiff::civil::DateTime;

use super::odd::MAX_TEXT_BYTES;
use crate::base::model::{Key, Kind, Location, Time, Vertex};

/// Up to here, a look at each byte is faster than a search.
const SHORT_TEXT_BYTES: usize = 32;

/// What is yet to be read.
#[derive(Clone, Copy)]
pub struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub fn eat(&mut self, literal: &[u8]) -> bool {
        self.0.strip_prefix(literal).map(|rest| self.0 = rest).is_some()
    }

    #[inline(always)]
    pub fn expect(&mut self, literal: &[u8]) -> Option<()> {
        self.eat(literal).then_some(())
    }

    /// What has been read since the scanner was as `earlier`.
    pub fn since(self, earlier: Scanner<'a>) -> &'a [u8] {
        &earlier.0[..earlier.0.len() - self.0.len()]
    }

    /// Up to 18 digits, which always fit, and then `end`.
    #[inline(always)]
    pub fn number(&mut self, end: u8) -> Option<u64> {
        let word = self.0.first_chunk().map(|eight| u64::from_le_bytes(*eight));
        let (mut number, mut count) =
            word.filter(|word| are_digits(*word)).map_or((0, 0), |word| (value_of_digits(word), 8));
        while count < 18
            && let digit @ b'0'..=b'9' = *self.0.get(count)?
        {
            number = number * 10 + u64::from(digit - b'0');
            count += 1;
        }
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest.strip_prefix(&[end])?;
        (count == 1 || digits.first()? != &b'0').then_some(number)
    }

    /// An optional attribute of 32 bits; the outer None is a mismatch.
    #[inline(always)]
    pub fn counter(&mut self, opening: &[u8]) -> Option<Option<u32>> {
        if self.eat(opening) { self.number(b'"')?.try_into().ok().map(Some) } else { Some(None) }
    }

    /// An attribute with seven decimals and less than `limit` degrees, in 1e-7 degrees.
    #[inline(always)]
    pub fn degrees(&mut self, opening: &[u8], limit: u64) -> Option<i32> {
        self.expect(opening)?;
        let sign = if self.eat(b"-") { -1 } else { 1 };
        let whole = self.number(b'.').filter(|whole| *whole < limit)?;
        let (decimals, rest) = self.0.split_first_chunk::<8>()?;
        self.0 = rest;
        // The quote goes, and a zero comes in front.
        let word = u64::from_le_bytes(*decimals) << 8 | u64::from(b'0');
        (decimals[7] == b'"' && are_digits(word))
            .then(|| sign * (whole * 10_000_000 + value_of_digits(word)) as i32)
    }

    /// An optional position, when a space follows; the outer None is a mismatch.
    #[inline(always)]
    pub fn location(&mut self) -> Option<Option<Location>> {
        if self.0.first() != Some(&b' ') {
            return Some(None);
        }
        let lat = self.degrees(b" lat=\"", 90)?;
        Some(Some(Location { lat, lon: self.degrees(b" lon=\"", 180)? }))
    }

    /// The same, also with the longitude first.
    #[inline(always)]
    pub fn location_in_any_order(&mut self) -> Option<Option<Location>> {
        if !self.0.starts_with(b" lon") {
            return self.location();
        }
        let lon = self.degrees(b" lon=\"", 180)?;
        Some(Some(Location { lon, lat: self.degrees(b" lat=\"", 90)? }))
    }

    /// Up to the next tag. None if the text ends first.
    #[inline(always)]
    pub fn skip_indent(&mut self) -> Option<()> {
        self.eat(b"\n      ");
        self.0 = &self.0[self.0.iter().position(|byte| !matches!(byte, b' ' | b'\n'))?..];
        Some(())
    }

    /// The key and the value, from the key's opening quote on.
    #[inline(always)]
    pub fn rest_of_tag(&mut self) -> Option<[Cow<'a, str>; 2]> {
        let key = self.text()?;
        self.expect(b" v=\"")?;
        let value = self.text()?;
        self.eat(b"/>").then_some([key, value])
    }

    /// The member and its role, from the type's opening quote on.
    #[inline(always)]
    pub fn rest_of_member_start(&mut self) -> Option<(Key, Cow<'a, str>)> {
        let kind = self.kind()?;
        self.expect(b"\" ref=\"")?;
        let key = kind.key(self.number(b'"')?);
        self.expect(b" role=\"")?;
        Some((key, self.text()?))
    }

    /// An `<nd>`, as we, osmx-adiff-builder or Overpass write it.
    #[inline(always)]
    pub fn vertex(&mut self) -> Option<Vertex> {
        self.expect(b"<nd")?;
        let node = if self.eat(b" ref=\"") { Some(self.number(b'"')?) } else { None };
        // Nothing reads a node's version here.
        self.counter(b" version=\"")?;
        let location = self.location_in_any_order()?;
        self.eat(b"/>").then_some(Vertex { node, location })
    }

    /// An attribute's value and its closing quote.
    #[inline(always)]
    pub fn text(&mut self) -> Option<Cow<'a, str>> {
        let is_plain =
            |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'&' | b'<' | b'>');
        let mut count = 0;
        while count < SHORT_TEXT_BYTES && self.0.get(count).is_some_and(is_plain) {
            count += 1;
        }
        let (text, [b'"', rest @ ..]) = self.0.split_at(count) else { return self.any_text() };
        self.0 = rest;
        // SAFETY: each of its bytes is ASCII.
        Some(unsafe { str::from_utf8_unchecked(text) }.into())
    }

    fn any_text(&mut self) -> Option<Cow<'a, str>> {
        let (text, rest) = self.0.split_at(memchr::memchr(b'"', self.0)?);
        self.0 = &rest[1..];
        let text = str::from_utf8(text).ok().filter(|text| text.len() <= MAX_TEXT_BYTES)?;
        // 0xef begins U+FFFE and U+FFFF.
        let is_plain = !text.bytes().any(|byte| matches!(byte, ..0x20 | b'&' | b'<' | b'>' | 0xef));
        if is_plain { Some(text.into()) } else { unescaped(text) }
    }

    /// As in `2024-05-01T10:00:59Z`, and its closing quote.
    pub fn time(&mut self) -> Option<Time> {
        const FORM: &[u8; 21] = b"0000-00-00T00:00:00Z\"";
        let (text, rest) = self.0.split_first_chunk::<21>()?;
        let fits = |(byte, wanted): (&u8, &u8)| {
            byte.wrapping_sub(*wanted) <= 9 * u8::from(*wanted == b'0')
        };
        text.iter().zip(FORM).fold(true, |all, pair| all & fits(pair)).then(|| self.0 = rest)?;
        let pair = |at: usize| (10 * (text[at] - b'0') + (text[at + 1] - b'0')) as i8;
        let year = 100 * i16::from(pair(0)) + i16::from(pair(2));
        let civil = DateTime::new(year, pair(5), pair(8), pair(11), pair(14), pair(17), 0).ok()?;
        Time::from_civil(civil).filter(|time| time.unix() >= 0)
    }

    #[inline(always)]
    pub fn kind(&mut self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| self.eat(kind.name().as_bytes()))
    }
}

/// All eight in one step: a digit is 0x3_, and still is with 6 added.
#[inline(always)]
fn are_digits(word: u64) -> bool {
    let high_nibbles = |word: u64| word & 0xf0f0_f0f0_f0f0_f0f0 == 0x3030_3030_3030_3030;
    high_nibbles(word) && high_nibbles(word + 0x0606_0606_0606_0606)
}

/// Joins eight digits in the lanes of one word: into pairs, then fours, then all.
#[inline(always)]
fn value_of_digits(word: u64) -> u64 {
    let pairs = (word & 0x0f0f_0f0f_0f0f_0f0f).wrapping_mul(10 << 8 | 1) >> 8;
    let fours = (pairs & 0x00ff_00ff_00ff_00ff).wrapping_mul(100 << 16 | 1) >> 16;
    (fours & 0x0000_ffff_0000_ffff).wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Only of a text that is escaped as we do it.
fn unescaped(text: &str) -> Option<Cow<'_, str>> {
    const REFERENCES: [&str; 7] = ["amp;", "lt;", "gt;", "quot;", "#10;", "#13;", "#9;"];
    let is_known = |after: &str| REFERENCES.iter().any(|reference| after.starts_with(reference));
    let is_forbidden = |letter| matches!(letter, ..' ' | '<' | '>' | '\u{fffe}' | '\u{ffff}');
    let is_ours = !text.contains(is_forbidden) && text.split('&').skip(1).all(is_known);
    is_ours.then(|| quick_xml::escape::unescape(text).ok()).flatten()
}
