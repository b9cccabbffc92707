//! What is known of withdrawn changesets, so that their data can be told in any adiff.
//!
//! As text, each line has a changeset and then the traces of its nodes: `7v2` is a version that it
//! wrote, since a database may keep one without its changeset, and `7p1a2b` is the checksum of a
//! position that it gave. The checksum has 16 bits, so it fits a place every few metres and can be
//! published.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use crate::base::format::adiff::for_each_action;
use crate::base::model::{Element, Kind, Location};
use crate::base::sys::order::map_of;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trace {
    Version(u32),
    Position(u16),
}

#[derive(Clone, Default)]
pub struct Withdrawn {
    changesets: BTreeSet<u32>,
    /// By node, with the changeset that left each.
    traces: BTreeMap<(u64, Trace), u32>,
    /// Those that were seen by this process, for corners that name no node. They are never stored.
    positions: BTreeSet<Location>,
}

fn checksum(Location { lon, lat }: Location) -> Trace {
    Trace::Position(
        crate::base::sys::checksum([lon, lat].map(i32::to_le_bytes).as_flattened()) as u16
    )
}

impl Withdrawn {
    pub fn contains(&self, changeset: u32) -> bool {
        self.changesets.contains(&changeset)
    }

    pub fn is_empty(&self) -> bool {
        self.changesets.is_empty()
    }

    /// In order.
    pub fn changesets(&self) -> Vec<u32> {
        self.changesets.iter().copied().collect()
    }

    pub fn add_changesets(&mut self, changesets: &[u32]) {
        self.changesets.extend(changesets);
    }

    /// None for a line that is none of ours.
    pub fn add_line(&mut self, line: &str) -> Option<()> {
        let mut words = line.split_whitespace();
        let changeset = words.next()?.parse().ok()?;
        self.changesets.insert(changeset);
        for word in words {
            let (node, rest) = word.split_at(word.find(['v', 'p'])?);
            let trace = match rest.split_at(1) {
                ("v", version) => Trace::Version(version.parse().ok()?),
                (_, sum) => Trace::Position(u16::from_str_radix(sum, 16).ok()?),
            };
            self.traces.insert((node.parse().ok()?, trace), changeset);
        }
        Some(())
    }

    pub fn to_text(&self) -> String {
        let mut lines = map_of(self.changesets.iter().map(|id| (*id, id.to_string())));
        for ((node, trace), changeset) in &self.traces {
            *lines.entry(*changeset).or_default() += &match trace {
                Trace::Version(version) => format!(" {node}v{version}"),
                Trace::Position(sum) => format!(" {node}p{sum:04x}"),
            };
        }
        lines.into_values().map(|line| line + "\n").collect()
    }

    /// Returns whether that is news.
    pub fn add(&mut self, more: &Withdrawn) -> bool {
        let before = self.size();
        self.changesets.extend(&more.changesets);
        self.traces.extend(&more.traces);
        self.size() > before
    }

    pub fn size(&self) -> usize {
        self.changesets.len() + self.traces.len()
    }

    /// Notes what the adiff shows the changesets to have done to nodes.
    pub fn learn(&mut self, adiff: &Path) -> Result<()> {
        for_each_action(adiff, |action| {
            let old = action.old.as_ref().map(|old| &old.element);
            let new = &action.new.element;
            if self.is_own_node(new) {
                // The versions between the two sides are its own too, unless edits interleave.
                let first =
                    old.map_or(1, |old| old.version + 1).max(new.version.saturating_sub(100));
                self.note(new, first, old.and_then(Element::location));
            }
            // Of an edit that was never seen, the position may be new.
            let is_unseen =
                |old: &&Element| !self.traces.contains_key(&(old.id, Trace::Version(old.version)));
            if let Some(old) = old.filter(|old| self.is_own_node(old)).filter(is_unseen) {
                self.note(old, old.version, None);
            }
            Ok(())
        })
    }

    fn is_own_node(&self, element: &Element) -> bool {
        element.kind() == Kind::Node && self.changesets.contains(&element.author.changeset)
    }

    fn note(&mut self, node: &Element, first_version: u32, former: Option<Location>) {
        let given = node.location().filter(|location| Some(*location) != former);
        let traces = (first_version..=node.version).map(Trace::Version).chain(given.map(checksum));
        self.traces.extend(traces.map(|trace| ((node.id, trace), node.author.changeset)));
        self.positions.extend(given);
    }

    pub fn covers(&self, kind: Kind, id: u64, version: u32, changeset: u32) -> bool {
        match changeset {
            0 => kind == Kind::Node && self.traces.contains_key(&(id, Trace::Version(version))),
            _ => self.changesets.contains(&changeset),
        }
    }

    /// Whether a corner of a way or relation lies where a withdrawn changeset put it.
    pub fn covers_corner(&self, node: Option<u64>, location: Location) -> bool {
        match node {
            Some(node) => self.traces.contains_key(&(node, checksum(location))),
            None => self.positions.contains(&location),
        }
    }
}
