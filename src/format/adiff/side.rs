//! Writes one side of an action: an element with its geometry, one tag to a line.

use anyhow::Result;

use crate::format::number::{push_degrees, push_integer};
use crate::format::odd;
use crate::format::osm_xml::{MAX_POINTS, Style, push_author, push_member_start, push_tags};
use crate::model::{Bounds, Element, Kind, Location, Placed, Vertex};

const DEEPEST_INDENT: &[u8; 10] = b"          ";

pub(super) fn indent(depth: usize) -> &'static [u8] {
    &DEEPEST_INDENT[..2 * depth]
}

/// The `<nd>` tags of a way, written once so that they can be copied many times.
#[derive(Default)]
pub struct Line {
    text: Vec<u8>,
    bounds: Option<Bounds>,
    points: usize,
}

impl Line {
    pub fn new(depth: usize, vertices: impl ExactSizeIterator<Item = Vertex>) -> Line {
        const LONGEST_USUAL_TAG: usize = 62;
        let mut text = Vec::with_capacity(vertices.len() * (2 * depth + LONGEST_USUAL_TAG));
        let (mut bounds, points) = (None, vertices.len());
        for vertex in vertices {
            // A copy of fixed length needs no call.
            text.extend_from_slice(DEEPEST_INDENT);
            text.truncate(text.len() - DEEPEST_INDENT.len() + 2 * depth);
            text.extend_from_slice(b"<nd");
            if let Some(node) = vertex.node {
                text.extend_from_slice(b" ref=\"");
                push_integer(&mut text, node);
                text.push(b'"');
            }
            if let Some(location) = vertex.location {
                push_location(&mut text, location);
                widen(&mut bounds, Some(Bounds::at(location)));
            }
            text.extend_from_slice(b"/>\n");
        }
        Line { text, bounds, points }
    }

    pub fn memory_bytes(&self) -> usize {
        self.text.capacity()
    }
}

/// Where the members of an element are. `member` counts from 0; a way's own line is member 0.
pub trait Geometry {
    /// Tells the sides of an action apart.
    type State: Copy;

    fn point(&mut self, state: Self::State, member: usize, node: u64) -> Option<Location>;
    fn line(&mut self, state: Self::State, member: usize, way: u64, depth: usize) -> &Line;
}

/// The geometry of sides that carry their own.
#[derive(Default)]
pub(super) struct Carried<'a> {
    line: Line,
    sides: std::marker::PhantomData<&'a Placed>,
}

impl<'a> Geometry for Carried<'a> {
    type State = &'a Placed;

    fn point(&mut self, side: &Placed, member: usize, _: u64) -> Option<Location> {
        side.lines.get(member)?.first()?.location
    }

    fn line(&mut self, side: &Placed, member: usize, _: u64, depth: usize) -> &Line {
        let vertices = side.lines.get(member).map_or(&[][..], Vec::as_slice);
        self.line = Line::new(depth, vertices.iter().copied());
        &self.line
    }
}

/// `drain` may empty `out` between members, so that a huge relation is never held whole.
pub(super) fn push_side<G: Geometry>(
    out: &mut Vec<u8>,
    (depth, style): (usize, Style),
    geometry: &mut G,
    (element, state): (&Element, G::State),
    mut drain: impl FnMut(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    let name = element.kind().name().as_bytes();
    out.extend_from_slice(indent(depth));
    out.push(b'<');
    out.extend_from_slice(name);
    out.extend_from_slice(b" id=\"");
    push_integer(out, element.id);
    if element.version > 0 || style == Style::Filled {
        out.extend_from_slice(b"\" version=\"");
        push_integer(out, element.version);
    }
    push_author(out, &element.author, style);
    out.extend_from_slice(if element.visible { b"\"" } else { b"\" visible=\"false\"" });
    if let Some(location) = element.location() {
        push_location(out, location);
    }
    if element.tags.is_empty() && element.children().next().is_none() {
        out.extend_from_slice(b"/>\n");
        return Ok(());
    }
    out.extend_from_slice(b">\n");

    let inner = indent(depth + 1);
    if element.kind() == Kind::Way {
        let line = geometry.line(state, 0, element.id, depth + 1);
        push_bounds(out, inner, line.bounds);
        out.extend_from_slice(&line.text);
    }
    let extent = member_extent(geometry, (element, state), depth + 2);
    if extent.is_none() {
        let message = format_args!("past {MAX_POINTS} points, so its members have no geometry");
        odd::warn(|| element.key(), message);
    }
    push_bounds(out, inner, extent.flatten());
    for (index, member) in element.members().iter().enumerate() {
        push_member_start(out, inner, member);
        out.push(b'"');
        let mut line = &[][..];
        match member.key().kind {
            _ if extent.is_none() => {}
            Kind::Node => {
                if let Some(location) = geometry.point(state, index, member.key().id) {
                    push_location(out, location);
                }
            }
            Kind::Way => line = &geometry.line(state, index, member.key().id, depth + 2).text,
            Kind::Relation => {}
        }
        if line.is_empty() {
            out.extend_from_slice(b"/>\n");
        } else {
            out.extend_from_slice(b">\n");
            out.extend_from_slice(line);
            out.extend_from_slice(inner);
            out.extend_from_slice(b"</member>\n");
        }
        drain(out)?;
    }
    push_tags(out, inner, element);
    out.extend_from_slice(indent(depth));
    out.extend_from_slice(b"</");
    out.extend_from_slice(name);
    out.extend_from_slice(b">\n");
    Ok(())
}

/// The bounds of the members; the outer None says that they have too many points.
fn member_extent<G: Geometry>(
    geometry: &mut G,
    (element, state): (&Element, G::State),
    depth: usize,
) -> Option<Option<Bounds>> {
    let (mut bounds, mut points) = (None, 0);
    for (index, member) in element.members().iter().enumerate() {
        let (more, count) = match member.key().kind {
            Kind::Node => (geometry.point(state, index, member.key().id).map(Bounds::at), 1),
            Kind::Way => {
                let line = geometry.line(state, index, member.key().id, depth);
                (line.bounds, line.points)
            }
            Kind::Relation => (None, 0),
        };
        widen(&mut bounds, more);
        points += count;
        if points > MAX_POINTS {
            return None;
        }
    }
    Some(bounds)
}

fn widen(bounds: &mut Option<Bounds>, more: Option<Bounds>) {
    if let Some(more) = more {
        *bounds = Some(bounds.map_or(more, |bounds| bounds.union(more)));
    }
}

#[inline]
fn push_location(out: &mut Vec<u8>, location: Location) {
    out.extend_from_slice(b" lat=\"");
    push_degrees(out, location.lat);
    out.extend_from_slice(b"\" lon=\"");
    push_degrees(out, location.lon);
    out.push(b'"');
}

fn push_bounds(out: &mut Vec<u8>, indent: &[u8], bounds: Option<Bounds>) {
    let Some(Bounds { min, max }) = bounds else { return };
    out.extend_from_slice(indent);
    for (opening, units) in [
        (&b"<bounds minlat=\""[..], min.lat),
        (b"\" minlon=\"", min.lon),
        (b"\" maxlat=\"", max.lat),
        (b"\" maxlon=\"", max.lon),
    ] {
        out.extend_from_slice(opening);
        push_degrees(out, units);
    }
    out.extend_from_slice(b"\"/>\n");
}
