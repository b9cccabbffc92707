//! Writes one side of an action: an element with its geometry, one tag to a line.

use anyhow::Result;

use crate::base::format::number::{push_degrees, push_integer};
use crate::base::format::odd;
use crate::base::format::osm_xml::{MAX_POINTS, Style, push_author, push_member_start, push_tags};
use crate::base::model::{Bounds, Element, Kind, Location, Placed, Vertex};

const DEEPEST_INDENT: &[u8; 10] = b"          ";

pub(super) fn indent(depth: usize) -> &'static [u8] {
    &DEEPEST_INDENT[..2 * depth]
}

/// What must be known of a line, or of all members, before any of it is written.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    bounds: Option<Bounds>,
    points: usize,
}

impl Extent {
    pub fn of(locations: impl ExactSizeIterator<Item = Option<Location>>) -> Extent {
        Extent { points: locations.len(), bounds: Bounds::around(locations.flatten()) }
    }

    fn add(&mut self, more: Extent) {
        self.points += more.points;
        self.bounds = [self.bounds, more.bounds].into_iter().flatten().reduce(Bounds::union);
    }
}

/// Writes the `<nd>` tags of a way.
pub fn push_line(out: &mut Vec<u8>, depth: usize, vertices: impl ExactSizeIterator<Item = Vertex>) {
    const LONGEST_USUAL_TAG: usize = 62;
    out.reserve(vertices.len() * (2 * depth + LONGEST_USUAL_TAG));
    for vertex in vertices {
        // A copy of fixed length needs no call.
        out.extend_from_slice(DEEPEST_INDENT);
        out.truncate(out.len() - DEEPEST_INDENT.len() + 2 * depth);
        out.extend_from_slice(b"<nd");
        if let Some(node) = vertex.node {
            out.extend_from_slice(b" ref=\"");
            push_integer(out, node);
            out.push(b'"');
        }
        if let Some(location) = vertex.location {
            push_location(out, location);
        }
        out.extend_from_slice(b"/>\n");
    }
}

/// Knows where the members of an element are. `member` counts from 0; a way's own line is member 0.
pub trait Locator {
    /// Tells the sides of an action apart.
    type State: Copy;

    fn point(&mut self, state: Self::State, member: usize, node: u64) -> Option<Location>;
    fn extent(&mut self, state: Self::State, member: usize, way: u64) -> Extent;
    /// Writes the line as `push_line` does.
    fn line(
        &mut self,
        state: Self::State,
        member: usize,
        way: u64,
        depth: usize,
        out: &mut Vec<u8>,
    );
}

/// For sides that carry their own geometry.
#[derive(Default)]
pub(super) struct Carried<'a>(std::marker::PhantomData<&'a Placed>);

fn vertices(side: &Placed, member: usize) -> &[Vertex] {
    side.lines.get(member).map_or(&[], |line| line)
}

impl<'a> Locator for Carried<'a> {
    type State = &'a Placed;

    fn point(&mut self, side: &Placed, member: usize, _: u64) -> Option<Location> {
        vertices(side, member).first()?.location
    }

    fn extent(&mut self, side: &Placed, member: usize, _: u64) -> Extent {
        Extent::of(vertices(side, member).iter().map(|vertex| vertex.location))
    }

    fn line(&mut self, side: &Placed, member: usize, _: u64, depth: usize, out: &mut Vec<u8>) {
        push_line(out, depth, vertices(side, member).iter().copied());
    }
}

/// `drain` may empty `out` between members, so that a huge relation is never held whole.
pub(super) fn push_side<L: Locator>(
    out: &mut Vec<u8>,
    (depth, style): (usize, Style),
    locator: &mut L,
    (element, state): (&Element, L::State),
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
        push_bounds(out, inner, locator.extent(state, 0, element.id).bounds);
        locator.line(state, 0, element.id, depth + 1, out);
    }
    let extent = member_extent(locator, (element, state));
    if extent.is_none() {
        let message = format_args!("past {MAX_POINTS} points, so its members have no geometry");
        odd::warn(|| element.key(), message);
    }
    push_bounds(out, inner, extent.and_then(|extent| extent.bounds));
    for (index, member) in element.members().iter().enumerate() {
        push_member_start(out, inner, member);
        out.push(b'"');
        let id = member.key().id;
        match extent.map(|_| member.key().kind) {
            Some(Kind::Node) => {
                if let Some(location) = locator.point(state, index, id) {
                    push_location(out, location);
                }
                out.extend_from_slice(b"/>\n");
            }
            Some(Kind::Way) if locator.extent(state, index, id).points > 0 => {
                out.extend_from_slice(b">\n");
                locator.line(state, index, id, depth + 2, out);
                out.extend_from_slice(inner);
                out.extend_from_slice(b"</member>\n");
            }
            _ => out.extend_from_slice(b"/>\n"),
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

/// None if the members have too many points.
fn member_extent<L: Locator>(
    locator: &mut L,
    (element, state): (&Element, L::State),
) -> Option<Extent> {
    let mut extent = Extent::default();
    for (index, member) in element.members().iter().enumerate() {
        let id = member.key().id;
        extent.add(match member.key().kind {
            Kind::Node => Extent::of([locator.point(state, index, id)].into_iter()),
            Kind::Way => locator.extent(state, index, id),
            Kind::Relation => Extent::default(),
        });
        if extent.points > MAX_POINTS {
            return None;
        }
    }
    Some(extent)
}

#[inline]
fn push_location(out: &mut Vec<u8>, location: Location) {
    out.extend_from_slice(b" lat=\"");
    push_degrees(out, location.lat);
    out.extend_from_slice(b"\" lon=\"");
    push_degrees(out, location.lon);
    out.push(b'"');
}

pub fn push_bounds(out: &mut Vec<u8>, indent: &[u8], bounds: Option<Bounds>) {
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
