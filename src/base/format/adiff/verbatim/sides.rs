//! Builds the sides of an action from the pieces that have been recognised.

use crate::base::format::scanner::Scanner;
use crate::base::model::{Body, Element, Key, Line, Location, Member, Placed, TagsBuilder, Vertex};

/// What stands in a `<member>`.
#[derive(Clone, Copy)]
pub(super) enum Geometry<'a> {
    None,
    Point(Option<Location>),
    /// Sound `<nd>` lines.
    Line {
        text: &'a [u8],
        points: usize,
        /// On the new side. Any other line is a change, and its text is twice its size.
        may_recur: bool,
    },
}

/// It keeps its buffers from one action to the next.
#[derive(Default)]
pub struct Sides {
    finished: Vec<Placed>,
    tags: TagsBuilder,
    vertices: Vec<Vertex>,
    members: Vec<Member>,
    lines: Vec<Line>,
}

impl Sides {
    /// The old side and the new one.
    pub fn take(&mut self) -> Option<(Option<Placed>, Placed)> {
        let new = self.finished.pop()?;
        Some((self.finished.pop(), new))
    }

    /// Drops what is left of an action that was not recognised to its end.
    pub(super) fn clear(&mut self) {
        self.finished.clear();
        self.tags.take();
        self.vertices.clear();
        self.members.clear();
        self.lines.clear();
    }

    pub(super) fn vertex(&mut self, vertex: Vertex) {
        self.vertices.push(vertex);
    }

    pub(super) fn tag(&mut self, key: &str, value: &str) {
        self.tags.push(key, value);
    }

    /// All of the old side's come again.
    pub(super) fn old_tags(&mut self) {
        self.tags.push_all(&self.finished[0].element.tags);
    }

    pub(super) fn member(&mut self, key: Key, role: &str, geometry: Geometry) {
        let alike = self.members.last().and_then(|last| last.alike(key, role));
        self.members.push(alike.unwrap_or_else(|| Member::new(key, role)));
        self.lines.push(match geometry {
            Geometry::None => Line::default(),
            Geometry::Point(location) => vec![Vertex { node: Some(key.id), location }].into(),
            Geometry::Line { text, points, may_recur: false } => vertices(text, points).into(),
            Geometry::Line { text, points, may_recur: true } => {
                let text = Box::<[u8]>::from(text);
                Line::deferred(move || vertices(&text, points))
            }
        });
    }

    /// The old side's member at `index` comes again.
    pub(super) fn old_member(&mut self, index: usize) {
        let old = &self.finished[0];
        self.members.push(old.element.members()[index].clone());
        self.lines.push(old.lines[index].clone());
    }

    /// Gives `element` what has been gathered. None for one of which the XML reader must warn.
    pub(super) fn finish(&mut self, mut element: Element) -> Option<()> {
        element.tags = self.tags.take();
        let lines = match &mut element.body {
            _ if !element.visible => Vec::new(),
            Body::Node(None) => element.is_hidden().then(Vec::new)?,
            Body::Node(_) => Vec::new(),
            Body::Way(nodes) => {
                *nodes = self.vertices.iter().map(|vertex| vertex.node.unwrap_or(0)).collect();
                vec![take_exactly(&mut self.vertices).into()]
            }
            Body::Relation(members) => {
                *members = take_exactly(&mut self.members).into();
                take_exactly(&mut self.lines)
            }
        };
        self.finished.push(Placed { element, lines });
        Some(())
    }
}

fn vertices(text: &[u8], count: usize) -> Vec<Vertex> {
    let mut scan = Scanner(text);
    let mut vertices = Vec::with_capacity(count);
    vertices.extend(std::iter::from_fn(|| scan.skip_indent().and_then(|()| scan.vertex())));
    vertices
}

/// Moves the items in one copy, and leaves the buffer its room.
fn take_exactly<T>(buffer: &mut Vec<T>) -> Vec<T> {
    let mut items = Vec::with_capacity(buffer.len());
    items.append(buffer);
    items
}
