//! Reading elements from the database. Lookups come in sorted batches, which lets them overlap.

use std::path::Path;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::environment::{Environment, Reader};
use super::express::Express;
use super::layout::{Ids, Layout};
use super::packed::Packed;
use super::tables::{
    FEED_URL_KEY, Format, JUMPS_KEY, SEQUENCE_KEY, TIMESTAMP_KEY, Table, ZONE_KEY,
};
use crate::base::model::{Element, Key, Kind, Location, Placed, Time};

pub struct Database(pub(super) Environment);

impl Database {
    pub fn open(path: &Path) -> Result<Database> {
        Environment::open(path, false).map(Database)
    }

    /// The pages that later updates will use again.
    pub fn free_pages(&self) -> Result<u64> {
        self.0.free_pages()
    }

    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        self.0.read().map(Snapshot)
    }

    /// One snapshot for each of several threads, all of the same state.
    pub fn snapshots(&self, count: usize) -> Result<Vec<Snapshot<'_>>> {
        loop {
            let snapshots: Vec<_> = (0..count).map(|_| self.snapshot()).collect::<Result<_>>()?;
            if snapshots.iter().all(|snapshot| snapshot.0.state_id() == snapshots[0].0.state_id()) {
                return Ok(snapshots);
            }
        }
    }
}

/// The database at one moment, whatever is committed meanwhile.
pub struct Snapshot<'db>(pub(super) Reader<'db>);

impl Snapshot<'_> {
    pub fn path(&self) -> &Path {
        self.0.environment().path()
    }

    pub fn sequence(&self) -> Result<Option<u64>> {
        let parse =
            |text: String| text.parse().with_context(|| format!("its sequence is {text:?}"));
        self.0.sound(self.0.metadata(SEQUENCE_KEY)?.map(parse).transpose())
    }

    pub fn timestamp(&self) -> Result<Option<Time>> {
        // osmx-rs stores Unix seconds as a raw integer, whose high bytes no text has.
        let raw = self
            .0
            .get(Table::Metadata, TIMESTAMP_KEY.as_bytes())?
            .filter(|bytes| bytes.contains(&0));
        if let Some(seconds) = raw.and_then(|bytes| bytes.try_into().ok()).map(i64::from_ne_bytes) {
            return Ok(Time::from_unix(seconds.max(0)).known());
        }
        self.0.sound(
            self.0.metadata(TIMESTAMP_KEY)?.map(|text| text.replace('\\', "").parse()).transpose(),
        )
    }

    pub fn feed_url(&self) -> Result<Option<String>> {
        self.0.metadata(FEED_URL_KEY)
    }

    /// The zone to which the database is trimmed, as `format::zone` writes it.
    pub fn zone(&self) -> Result<Option<String>> {
        self.0.metadata(ZONE_KEY)
    }

    /// Whether it is known to hold only part of the map: it has a zone, or follows a region's feed.
    pub fn is_extract(&self) -> Result<bool> {
        let is_regional = |url: String| !url.is_empty() && !url.contains("://planet.");
        Ok(self.zone()?.is_some() || self.feed_url()?.is_some_and(is_regional))
    }

    /// How many applied versions did not follow directly on the stored one.
    pub fn version_jumps(&self) -> Result<u64> {
        Ok(self.0.metadata(JUMPS_KEY)?.and_then(|text| text.parse().ok()).unwrap_or(0))
    }

    pub(super) fn layout(&self) -> &'static dyn Layout {
        match self.0.environment().format() {
            Format::Express | Format::ExpressWithAuthors => &Express,
            Format::Packed => &Packed,
        }
    }

    /// Names and numbers for a person to read.
    pub fn counts(&self) -> Result<Vec<(&'static str, u64)>> {
        self.layout().counts(&self.0)
    }

    /// Those of the sorted `ids` that exist, in order.
    pub fn elements(&self, kind: Kind, ids: &[u64]) -> Result<Vec<Element>> {
        self.layout().elements(&self.0, kind, ids)
    }

    pub fn locations(&self, nodes: &[u64], mut sink: impl FnMut(u64, Location)) -> Result<()> {
        self.layout().locations(&self.0, nodes, &mut sink)
    }

    pub fn way_nodes(&self, ways: &[u64], mut sink: impl FnMut(u64, Vec<u64>)) -> Result<()> {
        self.layout().way_nodes(&self.0, ways, &mut sink)
    }

    /// Tells `sink` each (child, parent) pair for the sorted `ids`.
    pub fn parents(
        &self,
        kinds: (Kind, Kind),
        ids: &[u64],
        mut sink: impl FnMut(Key, Key),
    ) -> Result<()> {
        self.layout().parents(&self.0, kinds, ids, &mut sink)
    }

    /// The number of elements of a type, and their ids in order. Untagged nodes only on request.
    pub fn ids(&self, kind: Kind, untagged_nodes: bool) -> Result<(u64, Ids<'_>)> {
        self.layout().ids(&self.0, kind.key(0), untagged_nodes)
    }

    /// The ids of the elements of one type, from `first` on. Untagged nodes are left out.
    pub fn ids_from(&self, first: Key) -> Result<Ids<'_>> {
        Ok(self.layout().ids(&self.0, first, false)?.1)
    }

    /// Reads the pages that hold the nodes' positions, in order, until `is_enough`.
    pub fn warm_positions(&self, is_enough: impl Fn() -> bool) -> Result<()> {
        let is_packed = self.0.environment().format() == Format::Packed;
        let rows = self.0.cursor(if is_packed { Table::Nodes } else { Table::Locations })?.scan();
        rows.take_while(|_| !is_enough()).try_for_each(|row| row.map(drop))
    }

    /// Sorted ids, among which are all the nodes in `extents`, from the id `first` on. Only
    /// OSMExpress's layout has an index.
    pub fn nodes_near(&self, extents: &[geo::Rect], first: u64) -> Result<Ids<'_>> {
        self.layout().nodes_near(&self.0, extents, first)
    }

    /// Looks up the members of all `elements` at once.
    pub fn members<'a>(&self, elements: impl Iterator<Item = &'a Element>) -> Result<Members> {
        let mut ids = [const { Vec::new() }; Kind::ALL.len()];
        elements
            .flat_map(Element::children)
            .for_each(|child| ids[child.kind as usize].push(child.id));
        let [mut nodes, mut ways, _] = ids;
        let mut way_nodes = FxHashMap::default();
        let mut locations = FxHashMap::default();
        ways.sort_unstable();
        ways.dedup();
        self.way_nodes(&ways, |way, list| {
            nodes.extend_from_slice(&list);
            way_nodes.insert(way, list);
        })?;
        nodes.sort_unstable();
        nodes.dedup();
        locations.reserve(nodes.len());
        self.locations(&nodes, |node, location| _ = locations.insert(node, location))?;
        Ok(Members { way_nodes, locations })
    }
}

/// The geometry that some elements are made of.
pub struct Members {
    way_nodes: FxHashMap<u64, Vec<u64>>,
    locations: FxHashMap<u64, Location>,
}

impl Members {
    pub fn place(&self, element: Element) -> Placed {
        let nodes_of = |way| self.way_nodes.get(&way).cloned().unwrap_or_default();
        Placed::locate(element, |node| self.locations.get(&node).copied(), nodes_of)
    }
}
