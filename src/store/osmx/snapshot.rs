//! Reading elements from the database. Lookups come in sorted batches, which lets them overlap.

use std::path::Path;

use anyhow::{Context, Result, anyhow};

use super::authors::{self, Entry};
use super::environment::{Environment, Reader, Table};
use super::prefetch::for_each_row;
use super::records::{decode, decode_location, decode_way_nodes};
use super::rows::{
    FEED_URL_KEY, JUMPS_KEY, SEQUENCE_KEY, TIMESTAMP_KEY, ZONE_KEY, parent_index, record_table,
};
use crate::model::{Author, Body, Element, Key, Kind, Location, Placed, Tags, Time};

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

/// An element found by a scan, not yet decoded.
pub struct Stored<'txn> {
    table: Table,
    key: Key,
    bytes: &'txn [u8],
}

impl Snapshot<'_> {
    pub fn path(&self) -> &Path {
        self.0.environment().path()
    }

    pub fn sequence(&self) -> Result<Option<u64>> {
        let parse =
            |text: String| text.parse().with_context(|| format!("its sequence is {text:?}"));
        self.sound(self.metadata(SEQUENCE_KEY)?.map(parse).transpose())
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
        self.sound(
            self.metadata(TIMESTAMP_KEY)?.map(|text| text.replace('\\', "").parse()).transpose(),
        )
    }

    pub fn feed_url(&self) -> Result<Option<String>> {
        self.metadata(FEED_URL_KEY)
    }

    /// The zone to which the database is trimmed, as `format::zone` writes it.
    pub fn zone(&self) -> Result<Option<String>> {
        self.metadata(ZONE_KEY)
    }

    /// How many applied versions did not follow directly on the stored one.
    pub fn version_jumps(&self) -> Result<u64> {
        Ok(self.metadata(JUMPS_KEY)?.and_then(|text| text.parse().ok()).unwrap_or(0))
    }

    fn metadata(&self, key: &str) -> Result<Option<String>> {
        let bytes = self.0.get(Table::Metadata, key.as_bytes())?.unwrap_or_default().trim_ascii();
        Ok((!bytes.is_empty()).then(|| String::from_utf8_lossy(bytes).into_owned()))
    }

    pub fn row_counts(&self) -> Result<Vec<(&'static str, u64)>> {
        let tables =
            Table::ALL.into_iter().skip(1).filter(|(table, _)| self.0.environment().has(*table));
        tables.map(|(table, name)| Ok((name, self.0.count(table)?))).collect()
    }

    /// Those of the sorted `ids` that exist, in order.
    pub fn elements(&self, kind: Kind, ids: &[u64]) -> Result<Vec<Element>> {
        if kind == Kind::Node {
            return self.nodes(ids);
        }
        let mut elements = Vec::new();
        for_each_row(&self.0, record_table(kind), ids, |id, bytes, _| {
            elements.push(self.record(kind.key(id), bytes)?);
            Ok(())
        })?;
        Ok(elements)
    }

    fn nodes(&self, ids: &[u64]) -> Result<Vec<Element>> {
        let mut nodes = Vec::new();
        for_each_row(&self.0, Table::Locations, ids, |id, bytes, _| {
            nodes.push(self.bare_node(id, bytes)?);
            Ok(())
        })?;
        let found: Vec<u64> = nodes.iter().map(|node| node.id).collect();
        for_each_row(&self.0, Table::Nodes, &found, |id, bytes, _| {
            let record = self.record(Kind::Node.key(id), bytes)?;
            let node = &mut nodes[found.partition_point(|&other| other < id)];
            (node.tags, node.author) = (record.tags, record.author);
            Ok(())
        })?;
        self.author_blocks(&found, |entries| {
            for Entry { node, version, author } in entries {
                let node = found.binary_search(&node).ok().map(|index| &mut nodes[index]);
                if let Some(node) =
                    node.filter(|node| node.version == version && node.tags.is_empty())
                {
                    node.author = author;
                }
            }
        })?;
        Ok(nodes)
    }

    /// The stored blocks of `node_metadata` that cover the sorted `nodes`.
    pub(super) fn author_blocks(
        &self,
        nodes: &[u64],
        mut sink: impl FnMut(Vec<Entry>),
    ) -> Result<()> {
        if !self.0.environment().has(Table::NodeMetadata) {
            return Ok(());
        }
        let mut blocks: Vec<u64> = nodes.iter().copied().map(authors::block_of).collect();
        blocks.dedup();
        for_each_row(&self.0, Table::NodeMetadata, &blocks, |block, bytes, _| {
            self.sound(authors::decode(block, bytes)).map(&mut sink)
        })
    }

    pub fn locations(&self, nodes: &[u64], mut sink: impl FnMut(u64, Location)) -> Result<()> {
        for_each_row(&self.0, Table::Locations, nodes, |id, bytes, _| {
            self.sound(decode_location(bytes))?
                .0
                .into_iter()
                .for_each(|location| sink(id, location));
            Ok(())
        })
    }

    pub fn way_nodes(&self, ways: &[u64], mut sink: impl FnMut(u64, Vec<u64>)) -> Result<()> {
        for_each_row(&self.0, Table::Ways, ways, |id, bytes, _| {
            self.sound(decode_way_nodes(bytes)).map(|nodes| sink(id, nodes))
        })
    }

    /// Tells `sink` each (child, parent) pair for the sorted `ids`.
    pub fn parents(
        &self,
        (child, parent): (Kind, Kind),
        ids: &[u64],
        mut sink: impl FnMut(Key, Key),
    ) -> Result<()> {
        for_each_row(&self.0, parent_index(child, parent), ids, |id, first, cursor| {
            let mut value = Some(first);
            while let Some(bytes) = value {
                sink(child.key(id), parent.key(cursor.id(bytes)?));
                value = cursor.next_value()?;
            }
            Ok(())
        })
    }

    /// The number of elements of a type, and all of them by id. Untagged nodes only on request.
    pub fn scan(
        &self,
        kind: Kind,
        untagged_nodes: bool,
    ) -> Result<(u64, impl Iterator<Item = Result<Stored<'_>>>)> {
        let table = if kind == Kind::Node && untagged_nodes {
            Table::Locations
        } else {
            record_table(kind)
        };
        let mut cursor = self.0.cursor(table)?;
        let rows = std::iter::from_fn(move || cursor.next_row().transpose());
        let stored =
            rows.map(move |row| row.map(|(id, bytes)| Stored { table, key: kind.key(id), bytes }));
        Ok((self.0.count(table)?, stored))
    }

    /// Decodes what a scan of the same state found. Untagged nodes come without their author.
    pub fn decode(&self, stored: &Stored) -> Result<Element> {
        let Stored { table, key, bytes } = *stored;
        let other = |table| self.0.get(table, &key.id.to_ne_bytes());
        let (location, record) = match table {
            Table::Locations => (Some(bytes), other(Table::Nodes)?),
            Table::Nodes => (other(Table::Locations)?, Some(bytes)),
            _ => return self.record(key, bytes),
        };
        let node = self.bare_node(key.id, location.unwrap_or_default())?;
        match record {
            Some(bytes) => Ok(Element { body: node.body, ..self.record(key, bytes)? }),
            None => Ok(node),
        }
    }

    /// Adds geometry, one lookup after another.
    pub fn place(&self, element: Element) -> Result<Placed> {
        let mut locations = self.0.cursor(Table::Locations)?;
        let location_of = |node| match locations.seek(node)? {
            Some(bytes) => self.sound(decode_location(bytes)).map(|(location, _)| location),
            None => Ok(None),
        };
        Placed::locate(element, location_of, |way| {
            match self.0.get(Table::Ways, &way.to_ne_bytes())? {
                Some(bytes) => self.sound(decode_way_nodes(bytes)),
                None => Ok(Vec::new()),
            }
        })
    }

    fn bare_node(&self, id: u64, bytes: &[u8]) -> Result<Element> {
        let (location, version) = self.sound(decode_location(bytes))?;
        let (author, tags) = (Author::default(), Tags::default());
        Ok(Element { id, version, visible: true, author, tags, body: Body::Node(location) })
    }

    fn record(&self, key: Key, bytes: &[u8]) -> Result<Element> {
        self.sound(decode(key.kind, key.id, bytes).map_err(|error| anyhow!("{key}: {error:#}")))
    }

    fn sound<T>(&self, decoded: Result<T>) -> Result<T> {
        decoded.map_err(|error| self.0.environment().damaged(error))
    }
}
