//! Reads one `<node>`, `<way>` or `<relation>`, with the geometry that an adiff puts inside it.

use std::borrow::Cow;

use anyhow::{Result, anyhow, bail, ensure};

use crate::base::format::number::parse_degrees;
use crate::base::format::odd::NO_POSITION;
use crate::base::format::scanner::Scanner;
use crate::base::format::xml::{MEND, Reader};
use crate::base::model::{
    Author, Body, Element, Kind, Line, Location, Member, Placed, TagsBuilder, Time, Vertex,
};

/// The API allows 2,000 nodes in a way and 32,000 members in a relation.
pub const MAX_CHILDREN: usize = 1_000_000;
pub const MAX_TEXT_BYTES: usize = 16 << 20;
/// Past this a relation has no member geometry. The API accepts one of 64 million points.
pub const MAX_POINTS: usize = 5_000_000;
/// Past this, points that are only counted are refused too.
const MAX_VERTICES: usize = 100_000_000;

type Value<'a> = Option<Cow<'a, str>>;

#[derive(Default)]
pub struct ElementParser {
    tags: TagsBuilder,
    nodes: Vec<u64>,
    members: Vec<Member>,
    vertex_count: usize,
    role_bytes: usize,
    negative_id_remedy: &'static str,
    /// Whether any member had a position.
    pub has_met_positions: bool,
    /// The last element has JOSM's `action="delete"`, and is no version of a history.
    pub is_deleted_in_editor: bool,
}

impl ElementParser {
    pub fn new(negative_id_remedy: &'static str) -> ElementParser {
        ElementParser { negative_id_remedy, ..ElementParser::default() }
    }

    /// Reads the element that `xml` has just entered.
    pub fn element(&mut self, xml: &mut Reader, kind: Kind, deleted: bool) -> Result<Element> {
        self.read(xml, kind, deleted, None)
    }

    /// Reads a side of an action.
    pub fn placed(&mut self, xml: &mut Reader, kind: Kind, deleted: bool) -> Result<Placed> {
        let mut lines = if kind == Kind::Way { vec![Vec::new()] } else { Vec::new() };
        let element = self.read(xml, kind, deleted, Some(&mut lines))?;
        if !element.visible {
            lines.clear();
        } else if self.vertex_count > MAX_POINTS {
            xml.warn(format_args!(
                "{}: past {MAX_POINTS} points, so its members have no geometry",
                element.key()
            ));
            lines.fill(Vec::new());
        }
        Ok(Placed { element, lines: lines.into_iter().map(Line::from).collect() })
    }

    fn read(
        &mut self,
        xml: &mut Reader,
        kind: Kind,
        deleted: bool,
        mut lines: Option<&mut Vec<Vec<Vertex>>>,
    ) -> Result<Element> {
        let mut element = head(xml, kind, deleted, self.negative_id_remedy)?;
        // An adiff's withdrawn side has none.
        if element.visible
            && element.body == Body::Node(None)
            && !(lines.is_some() && element.is_hidden())
        {
            xml.warn(format_args!("{}: {NO_POSITION}", element.key()));
        }
        self.is_deleted_in_editor = !element.visible
            && !deleted
            && xml.attributes(["action"])?[0].as_deref() == Some("delete");
        self.nodes.clear();
        self.members.clear();
        self.vertex_count = 0;
        self.role_bytes = 0;
        loop {
            self.plain_children(xml, kind, lines.as_deref_mut());
            if !xml.child()? {
                break;
            }
            match (xml.name(), kind) {
                ("nd", Kind::Way) => {
                    if let Some(vertex) = self.vertex(xml)? {
                        self.nodes.push(vertex.node.ok_or_else(|| missing("nd", "ref"))?);
                        if let Some(lines) = &mut lines {
                            lines[0].push(vertex);
                        }
                    }
                }
                ("member", Kind::Relation) => {
                    let line = self.member(xml, lines.is_some())?;
                    if let Some(lines) = &mut lines {
                        lines.extend(line);
                    }
                }
                ("tag", _) => self.tag(xml)?,
                ("bounds" | "bbox" | "center", _) => xml.leave()?,
                _ => return Err(xml.unexpected(&element.key().to_string())),
            }
            ensure!(
                self.nodes.len() + self.members.len() <= MAX_CHILDREN,
                "{} has more than the limit of {MAX_CHILDREN} nodes or members; {MEND}",
                element.key()
            );
            ensure!(
                self.tags.byte_len() + self.role_bytes <= MAX_TEXT_BYTES,
                "{} has more than the limit of {} MiB of tags and roles; {MEND}",
                element.key(),
                MAX_TEXT_BYTES >> 20
            );
        }
        let tags = self.tags.take();
        if element.visible {
            element.tags = tags;
            match &mut element.body {
                Body::Node(_) => {}
                Body::Way(nodes) => *nodes = self.nodes[..].into(),
                Body::Relation(members) => *members = self.members.drain(..).collect(),
            }
        }
        Ok(element)
    }

    fn tag(&mut self, xml: &mut Reader) -> Result<()> {
        let [key, value] = xml.attributes(["k", "v"])?;
        let key = key.ok_or_else(|| missing("tag", "k"))?;
        self.tags.push(&key, &value.ok_or_else(|| missing("tag", "v"))?);
        xml.leave()
    }

    /// None for an odd ref.
    fn vertex(&mut self, xml: &mut Reader) -> Result<Option<Vertex>> {
        self.vertex_count += 1;
        ensure!(
            self.vertex_count <= MAX_VERTICES,
            "an element has more than the limit of {MAX_VERTICES} points; {MEND}"
        );
        let [node, lat, lon] = xml.attributes(["ref", "lat", "lon"])?;
        let location = member_location(xml, lat, lon);
        self.has_met_positions |= location.is_some();
        let vertex = match node {
            None => Some(Vertex { node: None, location }),
            Some(text) => reference(xml, &text).map(|id| Vertex { node: Some(id), location }),
        };
        xml.leave()?;
        Ok(vertex)
    }

    /// Takes the children at hand that are empty and written in a usual way, short of any limit.
    fn plain_children(
        &mut self,
        xml: &mut Reader,
        kind: Kind,
        mut lines: Option<&mut Vec<Vec<Vertex>>>,
    ) {
        take_plain(xml, |scan| {
            let has_room = self.nodes.len() + self.members.len() < MAX_CHILDREN
                && self.tags.byte_len() + self.role_bytes < MAX_TEXT_BYTES / 2;
            scan.skip_indent().filter(|()| has_room)?;
            if scan.eat(b"<tag k=\"") {
                let [key, value] = scan.rest_of_tag()?;
                self.tags.push(&key, &value);
            } else if kind == Kind::Way {
                let vertex = scan.vertex()?;
                self.nodes.push(vertex.node?);
                self.count(vertex);
                lines.iter_mut().for_each(|lines| lines[0].push(vertex));
            } else {
                (kind == Kind::Relation && scan.eat(b"<member type=\"")).then_some(())?;
                let (key, role) = scan.rest_of_member_start()?;
                scan.expect(b"/>")?;
                self.role_bytes += role.len();
                self.members.push(Member::new(key, &role));
                let point = (key.kind == Kind::Node)
                    .then_some(Vertex { node: Some(key.id), location: None });
                lines.iter_mut().for_each(|lines| lines.push(Vec::from_iter(point)));
            }
            Some(())
        })
    }

    /// Nine tenths of an adiff are the `<nd>` lines of relations.
    fn plain_vertices(&mut self, xml: &mut Reader, line: &mut Vec<Vertex>) {
        take_plain(xml, |scan| {
            scan.skip_indent().filter(|()| self.vertex_count < MAX_POINTS)?;
            let vertex = scan.vertex()?;
            self.count(vertex);
            line.push(vertex);
            Some(())
        })
    }

    fn count(&mut self, vertex: Vertex) {
        self.vertex_count += 1;
        self.has_met_positions |= vertex.location.is_some();
    }

    /// The member's line; None for an odd ref.
    fn member(&mut self, xml: &mut Reader, with_geometry: bool) -> Result<Option<Vec<Vertex>>> {
        let [kind, member, role, lat, lon] =
            xml.attributes(["type", "ref", "role", "lat", "lon"])?;
        let kind: Kind = kind.ok_or_else(|| missing("member", "type"))?.parse()?;
        let Some(id) = reference(xml, &member.ok_or_else(|| missing("member", "ref"))?) else {
            return xml.skip().map(|()| None);
        };
        let role = role.unwrap_or_default();
        self.role_bytes += role.len();
        self.members.push(Member::new(kind.key(id), &role));
        let mut line = Vec::new();
        if with_geometry && kind == Kind::Node {
            line.push(Vertex { node: Some(id), location: member_location(xml, lat, lon) });
        }
        loop {
            if with_geometry && kind == Kind::Way {
                self.plain_vertices(xml, &mut line);
            }
            if !xml.child()? {
                break;
            }
            match (xml.name(), kind) {
                ("nd", Kind::Way) => line.extend(
                    self.vertex(xml)?.filter(|_| with_geometry && self.vertex_count <= MAX_POINTS),
                ),
                ("bounds" | "center", _) => xml.leave()?,
                _ => return Err(xml.unexpected("a member")),
            }
        }
        Ok(Some(line))
    }
}

/// Calls `take` for one child after another, until it fails. That passes the XML reader by, at a tenth of its cost.
fn take_plain(xml: &mut Reader, mut take: impl FnMut(&mut Scanner) -> Option<()>) {
    if xml.is_self_closed() {
        return;
    }
    let start = Scanner(xml.input().buffered());
    let mut scan = start;
    let mut taken = 0;
    while take(&mut scan).is_some() {
        taken = scan.since(start).len();
    }
    xml.input_mut().take_buffered(taken);
}

/// The element as far as its own attributes tell.
fn head(xml: &Reader, kind: Kind, deleted: bool, remedy: &str) -> Result<Element> {
    let [element, version, timestamp, uid, user, changeset, lat, lon, visible, action] = xml
        .attributes([
            "id",
            "version",
            "timestamp",
            "uid",
            "user",
            "changeset",
            "lat",
            "lon",
            "visible",
            "action",
        ])?;
    let key = kind.key(id(&element.ok_or_else(|| missing(kind.name(), "id"))?, remedy)?);
    let odd = |name: &str, text: &str| {
        xml.warn(format_args!("{key}: its {name} {text:.40?} is left out"))
    };
    let counter = |name, text: Value| match text.as_deref() {
        // Osmosis gives anonymous edits the uid -1.
        None | Some("" | "-1") => 0,
        Some(text) => text.parse().inspect_err(|_| odd(name, text)).unwrap_or(0),
    };
    let time =
        |text: Cow<str>| Time::parse_full(&text).inspect_err(|_| odd("timestamp", &text)).ok();
    let author = Author {
        timestamp: timestamp
            .filter(|text| !text.is_empty())
            .and_then(time)
            .unwrap_or(Time::UNKNOWN),
        changeset: counter("changeset", changeset),
        uid: counter("uid", uid),
        user: user.unwrap_or_default().into(),
    };
    let mut element = Element::tombstone(key, counter("version", version), author);
    element.visible = match visible.as_deref() {
        None | Some("true") => !deleted && action.as_deref() != Some("delete"),
        Some("false") => false,
        Some(other) => bail!("{key} has visible={other:.40?}; write true or false"),
    };
    if element.visible && kind == Kind::Node {
        element.body = Body::Node(location(lat, lon));
    }
    Ok(element)
}

#[cold]
fn missing(tag: &str, attribute: &str) -> anyhow::Error {
    anyhow!("<{tag}> has no {attribute}; {MEND}")
}

fn id(text: &str, remedy: &str) -> Result<u64> {
    match text.parse::<i64>() {
        Ok(id @ 0..) => Ok(id as u64),
        Ok(_) => bail!("id {text} is negative, as before an upload; {remedy}"),
        Err(_) => bail!("id {text:.40?} is not a whole number below 2^63; {MEND}"),
    }
}

fn reference(xml: &Reader, text: &str) -> Option<u64> {
    let id = text.parse::<i64>().ok().and_then(|id| id.try_into().ok());
    if id.is_none() {
        xml.warn(format_args!("the ref {text:.40?} is no id, and is left out"));
    }
    id
}

/// A member may well have no position.
fn member_location(xml: &Reader, lat: Value, lon: Value) -> Option<Location> {
    if [&lat, &lon].iter().all(|text| text.as_deref().is_none_or(str::is_empty)) {
        return None;
    }
    let location = location(lat, lon);
    if location.is_none() {
        xml.warn(format_args!("a member: {NO_POSITION}"));
    }
    location
}

fn location(lat: Value, lon: Value) -> Option<Location> {
    Location::new(parse_degrees(&lon?)?, parse_degrees(&lat?)?)
}
