//! Reads one `<node>`, `<way>` or `<relation>`, with the geometry that an adiff puts inside it.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::format::number::parse_degrees;
use crate::format::xml::{MEND, Reader};
use crate::model::{
    Author, Body, Element, Kind, Location, Member, Placed, TagsBuilder, Time, Vertex,
};

/// The API allows 2,000 nodes in a way and 32,000 members in a relation.
const MAX_CHILDREN: usize = 1_000_000;
const MAX_TAG_TEXT_BYTES: usize = 16 << 20;
const MAX_VERTICES: usize = 50_000_000;

type Value<'a> = Option<Cow<'a, str>>;

#[derive(Default)]
pub struct ElementParser {
    tags: TagsBuilder,
    nodes: Vec<u64>,
    members: Vec<Member>,
    vertex_count: usize,
}

impl ElementParser {
    /// Reads the element that `xml` has just entered. A visible node must have a position.
    pub fn element(&mut self, xml: &mut Reader, kind: Kind, deleted: bool) -> Result<Element> {
        let element = self.read(xml, kind, deleted, None)?;
        if element.visible && element.body == Body::Node(None) {
            bail!("{} has no lat and lon; {MEND}", element.key());
        }
        Ok(element)
    }

    /// Reads a side of an action.
    pub fn placed(&mut self, xml: &mut Reader, kind: Kind, deleted: bool) -> Result<Placed> {
        let mut lines = if kind == Kind::Way { vec![Vec::new()] } else { Vec::new() };
        let element = self.read(xml, kind, deleted, Some(&mut lines))?;
        if !element.visible {
            lines.clear();
        }
        Ok(Placed { element, lines })
    }

    fn read(
        &mut self,
        xml: &mut Reader,
        kind: Kind,
        deleted: bool,
        mut lines: Option<&mut Vec<Vec<Vertex>>>,
    ) -> Result<Element> {
        let mut element = head(xml, kind, deleted)?;
        self.nodes.clear();
        self.members.clear();
        self.vertex_count = 0;
        while xml.child()? {
            match (xml.name(), kind) {
                ("nd", Kind::Way) => {
                    let vertex = self.vertex(xml)?;
                    self.nodes.push(vertex.node.ok_or_else(|| missing("nd", "ref"))?);
                    if let Some(lines) = &mut lines {
                        lines[0].push(vertex);
                    }
                }
                ("member", Kind::Relation) => {
                    let line = self.member(xml, lines.is_some())?;
                    if let Some(lines) = &mut lines {
                        lines.push(line);
                    }
                }
                ("tag", _) => self.tag(xml)?,
                ("bounds" | "bbox" | "center", _) => xml.leave()?,
                _ => return Err(xml.unexpected(&element.key().to_string())),
            }
            ensure!(
                self.nodes.len() + self.members.len() <= MAX_CHILDREN,
                "{} has more than the limit of {MAX_CHILDREN} nodes or members; split it",
                element.key()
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
        self.tags.push(&key, &value.ok_or_else(|| missing("tag", "v"))?)?;
        ensure!(
            self.tags.byte_len() <= MAX_TAG_TEXT_BYTES,
            "an element has more than the limit of {} MiB of tags; {MEND}",
            MAX_TAG_TEXT_BYTES >> 20
        );
        xml.leave()
    }

    fn vertex(&mut self, xml: &mut Reader) -> Result<Vertex> {
        self.vertex_count += 1;
        ensure!(
            self.vertex_count <= MAX_VERTICES,
            "an element has more than the limit of {MAX_VERTICES} points; split it"
        );
        let [node, lat, lon] = xml.attributes(["ref", "lat", "lon"])?;
        let node = node.map(|text| id(&text)).transpose()?;
        let vertex = Vertex { node, location: location(lat, lon)? };
        xml.leave()?;
        Ok(vertex)
    }

    fn member(&mut self, xml: &mut Reader, with_geometry: bool) -> Result<Vec<Vertex>> {
        let [kind, member, role, lat, lon] =
            xml.attributes(["type", "ref", "role", "lat", "lon"])?;
        let kind: Kind = kind.ok_or_else(|| missing("member", "type"))?.parse()?;
        let key = kind.key(id(&member.ok_or_else(|| missing("member", "ref"))?)?);
        self.members.push(Member::new(key, &role.unwrap_or_default()));
        let mut line = Vec::new();
        if with_geometry && kind == Kind::Node {
            line.push(Vertex { node: Some(key.id), location: location(lat, lon)? });
        }
        while xml.child()? {
            match (xml.name(), kind) {
                ("nd", Kind::Way) => line.push(self.vertex(xml)?),
                ("bounds", _) => xml.leave()?,
                _ => return Err(xml.unexpected("a member")),
            }
        }
        Ok(line)
    }
}

/// The element as far as its own attributes tell.
fn head(xml: &Reader, kind: Kind, deleted: bool) -> Result<Element> {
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
    let key = kind.key(id(&element.ok_or_else(|| missing(kind.name(), "id"))?)?);
    let timestamp = timestamp.filter(|text| !text.is_empty());
    let author = Author {
        timestamp: timestamp.map_or(Ok(Time::UNKNOWN), |text| Time::parse_full(&text))?,
        changeset: counter("changeset", changeset)?,
        // Osmosis gives anonymous edits the uid -1.
        uid: counter("uid", uid.filter(|text| text != "-1"))?,
        user: user.unwrap_or_default().into(),
    };
    let mut element = Element::tombstone(key, counter("version", version)?, author);
    element.visible = match visible.as_deref() {
        None | Some("true") => !deleted && action.as_deref() != Some("delete"),
        Some("false") => false,
        Some(other) => bail!("{key} has visible={other:.40?}; write true or false"),
    };
    if element.visible && kind == Kind::Node {
        element.body = Body::Node(location(lat, lon).with_context(|| key)?);
    }
    Ok(element)
}

#[cold]
fn missing(tag: &str, attribute: &str) -> anyhow::Error {
    anyhow!("<{tag}> has no {attribute}; {MEND}")
}

fn id(text: &str) -> Result<u64> {
    match text.parse::<i64>() {
        Ok(id @ 0..) => Ok(id as u64),
        Ok(_) => bail!("id {text} is negative, as before an upload; run `osmium renumber` first"),
        Err(_) => bail!("id {text:.40?} is not a whole number below 2^63; {MEND}"),
    }
}

fn counter(name: &str, text: Value) -> Result<u32> {
    match text.as_deref() {
        None | Some("") => Ok(0),
        Some(text) => text
            .parse()
            .map_err(|_| anyhow!("{name} {text:.40?} is not a whole number below 2^32; {MEND}")),
    }
}

fn location(lat: Value, lon: Value) -> Result<Option<Location>> {
    let (lat, lon) = (lat.unwrap_or_default(), lon.unwrap_or_default());
    if lat.is_empty() && lon.is_empty() {
        return Ok(None);
    }
    let units = parse_degrees(&lon).zip(parse_degrees(&lat));
    match units.and_then(|(lon, lat)| Location::new(lon, lat)) {
        None => bail!(
            "lat={lat:.40?} lon={lon:.40?} is not a position; \
             write degrees within ±90 and ±180, with a decimal point"
        ),
        location => Ok(location),
    }
}
