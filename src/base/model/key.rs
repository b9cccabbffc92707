//! The three types of element, and the key that names one.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};

/// The three element types, in the order in which OSM files sort them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A point.
    Node,
    /// A list of nodes.
    Way,
    /// A list of members.
    Relation,
}

impl Kind {
    pub(crate) const ALL: [Kind; 3] = [Kind::Node, Kind::Way, Kind::Relation];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Kind::Node => "node",
            Kind::Way => "way",
            Kind::Relation => "relation",
        }
    }

    pub(crate) fn letter(self) -> &'static str {
        &self.name()[..1]
    }

    pub(crate) fn from_name(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub(crate) fn key(self, id: u64) -> Key {
        Key { kind: self, id }
    }
}

impl FromStr for Kind {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Kind> {
        match Kind::from_name(name) {
            Some(kind) => Ok(kind),
            None => bail!("{name:?} is not an element type; use node, way or relation"),
        }
    }
}

/// Names an element across all its versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Kind,
    pub id: u64,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind.name(), self.id)
    }
}
