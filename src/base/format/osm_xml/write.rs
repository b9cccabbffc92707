//! Writes elements and change files, laid out as libosmium does.

use anyhow::Result;

use crate::base::format::number::{push_integer, push_short_degrees, push_time};
use crate::base::format::xml::push_text;
use crate::base::model::{Author, Element, Kind, Member};
use crate::base::sys::output::Output;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Create,
    Modify,
    Delete,
}

impl Section {
    pub const ALL: [Section; 3] = [Section::Create, Section::Modify, Section::Delete];

    /// The section in which a replication file carries this version.
    pub fn of(element: &Element) -> Section {
        match (element.visible, element.version) {
            (false, _) => Section::Delete,
            (true, 1) => Section::Create,
            (true, _) => Section::Modify,
        }
    }

    pub(super) fn name(self) -> &'static str {
        ["create", "modify", "delete"][self as usize]
    }
}

pub struct ChangeWriter {
    output: Output,
    buffer: Vec<u8>,
    open: Option<(Section, Kind)>,
}

impl ChangeWriter {
    pub fn new(output: Output, tool: &str) -> ChangeWriter {
        let header = format!(
            "<?xml version='1.0' encoding='UTF-8'?>\n\
             <osmChange version=\"0.6\" generator=\"{tool}/{}\">\n",
            crate::VERSION
        );
        ChangeWriter { output, buffer: header.into_bytes(), open: None }
    }

    pub fn element(&mut self, section: Section, element: &Element) -> Result<()> {
        self.enter(Some((section, element.kind())));
        push_element(&mut self.buffer, 2, element);
        self.output.drain_if_full(&mut self.buffer)
    }

    /// Adds an element that `push_element` wrote at depth 2.
    pub fn text(&mut self, section: Section, kind: Kind, text: &[u8]) -> Result<()> {
        self.enter(Some((section, kind)));
        self.buffer.extend_from_slice(text);
        self.output.drain_if_full(&mut self.buffer)
    }

    pub fn finish(mut self) -> Result<()> {
        self.enter(None);
        self.buffer.extend_from_slice(b"</osmChange>\n");
        self.output.finish(&self.buffer)
    }

    /// Neighbours share a section, unless they differ in type.
    fn enter(&mut self, next: Option<(Section, Kind)>) {
        if self.open != next {
            for (opening, section) in [("  </", self.open), ("  <", next)] {
                if let Some((section, _)) = section {
                    self.buffer.extend([opening, section.name(), ">\n"].concat().bytes());
                }
            }
            self.open = next;
        }
    }
}

/// Writes an element without geometry, indented by two spaces for each level of `depth`.
pub fn push_element(out: &mut Vec<u8>, depth: usize, element: &Element) {
    let indent = &b"        "[..2 * depth + 2];
    let name = element.kind().name().as_bytes();
    out.extend_from_slice(&indent[2..]);
    out.push(b'<');
    out.extend_from_slice(name);
    out.extend_from_slice(b" id=\"");
    push_integer(out, element.id);
    if element.version > 0 {
        out.extend_from_slice(b"\" version=\"");
        push_integer(out, element.version);
    }
    push_author(out, &element.author, Style::Osmium);
    if let Some(location) = element.location() {
        out.extend_from_slice(b"\" lat=\"");
        push_short_degrees(out, location.lat);
        out.extend_from_slice(b"\" lon=\"");
        push_short_degrees(out, location.lon);
    }
    if element.tags.is_empty() && element.children().next().is_none() {
        return out.extend_from_slice(b"\"/>\n");
    }
    out.extend_from_slice(b"\">\n");
    for &node in element.nodes() {
        out.extend_from_slice(indent);
        out.extend_from_slice(b"<nd ref=\"");
        push_integer(out, node);
        out.extend_from_slice(b"\"/>\n");
    }
    for member in element.members() {
        push_member_start(out, indent, member);
        out.extend_from_slice(b"\"/>\n");
    }
    push_tags(out, indent, element);
    out.extend_from_slice(&indent[2..]);
    out.extend_from_slice(b"</");
    out.extend_from_slice(name);
    out.extend_from_slice(b">\n");
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// The changeset comes last.
    Osmium,
    /// The changeset follows the timestamp.
    Overpass,
    /// As Overpass, with libosmium's defaults in place of what is unknown.
    Filled,
}

/// Like its neighbours, it starts by closing an attribute's quote and leaves its last one open.
pub fn push_author(out: &mut Vec<u8>, author: &Author, style: Style) {
    let fill = style == Style::Filled;
    let number = |out: &mut Vec<u8>, opening: &[u8], value: u32| {
        if fill || value != 0 {
            out.extend_from_slice(opening);
            push_integer(out, value);
        }
    };
    if fill || author.timestamp.known().is_some() {
        out.extend_from_slice(b"\" timestamp=\"");
        push_time(out, author.timestamp);
    }
    if style != Style::Osmium {
        number(out, b"\" changeset=\"", author.changeset);
    }
    number(out, b"\" uid=\"", author.uid);
    if fill || !author.user.is_empty() {
        out.extend_from_slice(b"\" user=\"");
        push_text(out, &author.user);
    }
    if style == Style::Osmium {
        number(out, b"\" changeset=\"", author.changeset);
    }
}

/// Leaves the quote of `role` open.
pub fn push_member_start(out: &mut Vec<u8>, indent: &[u8], member: &Member) {
    out.extend_from_slice(indent);
    out.extend_from_slice(b"<member type=\"");
    out.extend_from_slice(member.key().kind.name().as_bytes());
    out.extend_from_slice(b"\" ref=\"");
    push_integer(out, member.key().id);
    out.extend_from_slice(b"\" role=\"");
    push_text(out, member.role());
}

pub fn push_tags(out: &mut Vec<u8>, indent: &[u8], element: &Element) {
    for (key, value) in element.tags.iter() {
        out.extend_from_slice(indent);
        out.extend_from_slice(b"<tag k=\"");
        push_text(out, key);
        out.extend_from_slice(b"\" v=\"");
        push_text(out, value);
        out.extend_from_slice(b"\"/>\n");
    }
}
