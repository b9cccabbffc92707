//! The positions that an adiff puts inside a way or a member.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use super::Location;

/// A node as a way or relation sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vertex {
    /// None where the source leaves the id out, as Overpass does inside members.
    pub node: Option<u64>,
    /// None where the data lacks the node.
    pub location: Option<Location>,
}

/// The vertices of one way, or the single one of a member node.
#[derive(Clone)]
pub struct Line(Vertices);

type Parse = Box<dyn FnOnce() -> Vec<Vertex> + Send>;

#[derive(Clone)]
enum Vertices {
    Known(Vec<Vertex>),
    Deferred(Arc<LazyLock<Vec<Vertex>, Parse>>),
}

impl Line {
    /// Most of an adiff is the lines of members that nobody asks about. This one is parsed when it
    /// is first looked at, and it equals its clones without that.
    pub fn deferred(parse: impl FnOnce() -> Vec<Vertex> + Send + 'static) -> Line {
        Line(Vertices::Deferred(Arc::new(LazyLock::new(Box::new(parse)))))
    }
}

impl Deref for Line {
    type Target = [Vertex];

    fn deref(&self) -> &[Vertex] {
        match &self.0 {
            Vertices::Known(vertices) => vertices,
            Vertices::Deferred(vertices) => vertices,
        }
    }
}

impl PartialEq for Line {
    fn eq(&self, other: &Line) -> bool {
        match (&self.0, &other.0) {
            (Vertices::Deferred(ours), Vertices::Deferred(theirs)) if Arc::ptr_eq(ours, theirs) => {
                true
            }
            _ => self[..] == other[..],
        }
    }
}

impl Eq for Line {}

impl Default for Line {
    fn default() -> Line {
        Vec::new().into()
    }
}

impl From<Vec<Vertex>> for Line {
    fn from(vertices: Vec<Vertex>) -> Line {
        Line(Vertices::Known(vertices))
    }
}

impl FromIterator<Vertex> for Line {
    fn from_iter<All: IntoIterator<Item = Vertex>>(vertices: All) -> Line {
        Vec::from_iter(vertices).into()
    }
}

impl<'a> IntoIterator for &'a Line {
    type Item = &'a Vertex;
    type IntoIter = std::slice::Iter<'a, Vertex>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self[..].fmt(f)
    }
}
