//! What every XML format here shares: a strict walk over the tags, and escaping.
//!
//! The reader holds one tag at a time. Its errors carry no position: `Input::locate` adds it.

use std::borrow::Cow;
use std::io::ErrorKind;

use anyhow::{Error, Result, anyhow, bail, ensure};
use quick_xml::XmlVersion;
use quick_xml::events::Event;
use quick_xml::events::attributes::{Attribute, Attributes};

use super::foreign::instead_of_xml;
use super::odd;
use crate::base::sys::input::Input;

/// The most bytes from the end of one tag to the end of the next.
const MAX_TAG_BYTES: u64 = 4 << 20;
/// How deep the elements that we pass over, such as `<note>`, may nest.
const MAX_SKIPPED_DEPTH: usize = 16;
pub const MEND: &str = "mend the file or get it again";

pub struct Reader {
    events: quick_xml::Reader<Input>,
    event_buffer: Vec<u8>,
    /// The current tag without its angle brackets.
    tag: String,
    name_len: usize,
    /// The current tag closed itself, which the next call reports.
    self_closed: bool,
    depth: usize,
    instructions: &'static [&'static str],
}

impl Reader {
    pub fn new(input: Input) -> Reader {
        let mut events = quick_xml::Reader::from_reader(input);
        events.config_mut().trim_text_start = true;
        Reader {
            events,
            event_buffer: Vec::new(),
            tag: Default::default(),
            name_len: 0,
            self_closed: false,
            depth: 0,
            instructions: &[],
        }
    }

    /// Makes the processing instructions of these names count as empty elements.
    pub fn with_instructions(self, instructions: &'static [&'static str]) -> Reader {
        Reader { instructions, ..self }
    }

    pub fn input(&self) -> &Input {
        self.events.get_ref()
    }

    /// For taking whole elements from between two tags.
    pub fn input_mut(&mut self) -> &mut Input {
        self.events.get_mut()
    }

    pub fn is_self_closed(&self) -> bool {
        self.self_closed
    }

    /// Enters the root element, which must be called `name`.
    pub fn root(&mut self, name: &str, expected: &str) -> Result<()> {
        // A failed read shows again below.
        if let Some(advice) =
            self.input_mut().peek(32).ok().and_then(|start| instead_of_xml(start, expected))
        {
            bail!(advice);
        }
        ensure!(self.child()?, "the input is empty; give {expected}");
        let found = self.name();
        ensure!(found == name, "the root element is <{found:.40}>, not <{name}>; give {expected}");
        Ok(())
    }

    /// Enters the next child of the current element, or leaves that element and returns false.
    pub fn child(&mut self) -> Result<bool> {
        self.advance(false)
    }

    /// Leaves the current element, whatever is in it.
    pub fn skip(&mut self) -> Result<()> {
        let depth = self.depth;
        while self.depth >= depth {
            self.advance(true)?;
            ensure!(
                self.depth <= depth + MAX_SKIPPED_DEPTH,
                "elements nest deeper than the limit of {MAX_SKIPPED_DEPTH}; {MEND}"
            );
        }
        Ok(())
    }

    /// Leaves the current element, which must be empty.
    pub fn leave(&mut self) -> Result<()> {
        if self.child()? { Err(self.unexpected("an empty element")) } else { Ok(()) }
    }

    pub fn unexpected(&self, place: &str) -> Error {
        anyhow!("unexpected <{:.40}> in {place}; {MEND}", self.name())
    }

    fn advance(&mut self, allow_text: bool) -> Result<bool> {
        if std::mem::take(&mut self.self_closed) {
            self.depth -= 1;
            return Ok(false);
        }
        self.events.get_mut().allow(MAX_TAG_BYTES);
        loop {
            self.event_buffer.clear();
            let event = match self.events.read_event_into(&mut self.event_buffer) {
                Ok(event) => event,
                Err(error) => return Err(explain(self.events.get_ref(), &error)),
            };
            let (tag, name_len): (&str, _) = match &event {
                Event::Start(tag) | Event::Empty(tag) => (tag, tag.name().0.len()),
                Event::PI(tag) if self.instructions.contains(&tag.target()) => {
                    (tag, tag.target().len())
                }
                Event::End(_) => {
                    self.depth -= 1;
                    return Ok(false);
                }
                Event::Eof if self.depth == 0 => return Ok(false),
                Event::Eof => bail!("the file ends before its last closing tag; get it again"),
                Event::DocType(text) if text.contains('[') => {
                    bail!("a DOCTYPE with declarations or entities is not accepted; remove it")
                }
                Event::Text(_) | Event::CData(_) | Event::GeneralRef(_) if !allow_text => {
                    bail!("text stands where an XML tag should; give OSM XML in UTF-8, or {MEND}")
                }
                _ => continue,
            };
            self.tag.clear();
            self.tag.push_str(tag);
            self.name_len = name_len;
            self.self_closed = !matches!(event, Event::Start(_));
            self.depth += 1;
            return Ok(true);
        }
    }

    /// The length of the current opening tag in the file.
    pub fn tag_bytes(&self) -> usize {
        self.tag.len() + "<>".len() + usize::from(self.self_closed)
    }

    pub fn name(&self) -> &str {
        &self.tag[..self.name_len]
    }

    /// The values of the named attributes of the current tag. Others are ignored.
    pub fn attributes<const N: usize>(
        &self,
        names: [&str; N],
    ) -> Result<[Option<Cow<'_, str>>; N]> {
        let mut values = [const { None }; N];
        // One look at the whole tag is cheaper than one at each value. No early exit: it vectorises.
        let special = |byte| (byte == b'&') | (byte < b' ') | (byte == 0xef);
        let needs_decoding = self.tag.bytes().fold(false, |found, byte| found | special(byte))
            || self.tag.len() > odd::MAX_TEXT_BYTES;
        for attribute in Attributes::new(&self.tag, self.name_len).with_checks(false) {
            let attribute = attribute.map_err(|error| self.bad_attribute(error))?;
            let Some(slot) = names.iter().position(|name| *name == attribute.key.0) else {
                continue;
            };
            let value = if needs_decoding { self.decode(attribute)? } else { attribute.value };
            if values[slot].replace(value).is_some() {
                return Err(self.bad_attribute(format_args!("{} is given twice", names[slot])));
            }
        }
        Ok(values)
    }

    fn decode<'a>(&self, attribute: Attribute<'a>) -> Result<Cow<'a, str>> {
        let decode =
            |attribute: &Attribute<'a>| attribute.normalized_value(XmlVersion::Implicit1_0);
        let value = decode(&attribute).or_else(|_| {
            let value = without_void_references(&attribute.value).into();
            decode(&Attribute { key: attribute.key, value })
        });
        let value = value.map_err(|error| self.bad_attribute(error))?;
        let Some(mended) = odd::mended(&value) else { return Ok(value) };
        self.warn(odd::ODD_TEXT);
        Ok(mended.into())
    }

    /// Warns of an odd value in the current tag.
    #[cold]
    pub fn warn(&self, message: impl std::fmt::Display) {
        odd::warn(|| self.input().place(), message);
    }

    #[cold]
    fn bad_attribute(&self, cause: impl std::fmt::Display) -> Error {
        anyhow!("bad attribute in <{:.40}> ({:.120}); {MEND}", self.name(), cause.to_string())
    }
}

/// quick-xml refuses references to NUL and to surrogates. They become U+FFFF, which it accepts and
/// which is then mended like any other forbidden character.
#[cold]
fn without_void_references(text: &str) -> String {
    let mend = |piece: &str| {
        let (before, digits) = piece.strip_suffix(';')?.rsplit_once("&#")?;
        let hexadecimal = digits.strip_prefix('x').map(|digits| u32::from_str_radix(digits, 16));
        let code = hexadecimal.unwrap_or_else(|| digits.parse()).ok()?;
        char::from_u32(code).is_none_or(odd::is_forbidden).then(|| format!("{before}\u{ffff}"))
    };
    text.split_inclusive(';').map(|piece| mend(piece).unwrap_or_else(|| piece.into())).collect()
}

#[cold]
fn explain(input: &Input, error: &quick_xml::Error) -> Error {
    match error {
        quick_xml::Error::Io(error) if error.kind() == ErrorKind::FileTooLarge => {
            anyhow!("more than the limit of {} MiB between two tags; {MEND}", MAX_TAG_BYTES >> 20)
        }
        quick_xml::Error::Io(error) => input.explain(error),
        quick_xml::Error::Encoding(error) => anyhow!("{error}; give XML saved as UTF-8"),
        _ => anyhow!("bad XML ({:.160}); {MEND}", error.to_string()),
    }
}

/// Escapes text for an attribute or an element. Line breaks and tabs become references, so they
/// survive a reader and leave one tag to a line. Characters that XML forbids become U+FFFD.
pub fn push_text(out: &mut Vec<u8>, text: &str) {
    // 0xef begins U+FFFE and U+FFFF.
    let special = |byte: u8| matches!(byte, ..0x20 | b'&' | b'<' | b'>' | b'"' | 0xef);
    if !text.bytes().fold(false, |found, byte| found | special(byte)) {
        return out.extend_from_slice(text.as_bytes());
    }
    for character in text.chars() {
        let mut utf8 = [0; 4];
        let escaped = match character {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            '"' => "&quot;",
            '\n' => "&#10;",
            '\r' => "&#13;",
            '\t' => "&#9;",
            ..' ' | '\u{fffe}' | '\u{ffff}' => "\u{fffd}",
            _ => character.encode_utf8(&mut utf8),
        };
        out.extend_from_slice(escaped.as_bytes());
    }
}

pub fn escape(text: &str) -> String {
    let mut escaped = Vec::new();
    push_text(&mut escaped, text);
    String::from_utf8_lossy(&escaped).into_owned()
}
