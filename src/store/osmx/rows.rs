//! Which rows stand for an element. Import and update both come here, so they cannot disagree.

use anyhow::Result;

use super::authors::Entry;
use super::cell::cell_of;
use super::environment::Table;
use super::records::{Encoder, encode_location};
use crate::model::{Body, Element, Kind};

pub(super) const SEQUENCE_KEY: &str = "osmosis_replication_sequence_number";
pub(super) const TIMESTAMP_KEY: &str = "osmosis_replication_timestamp";
pub(super) const FEED_URL_KEY: &str = "osmosis_replication_base_url";
pub(super) const JUMPS_KEY: &str = "osm_adiff_version_jumps";
pub(super) const ZONE_KEY: &str = "osm_adiff_zone";
pub(super) const FILENAME_KEY: &str = "import_filename";

pub(super) fn record_table(kind: Kind) -> Table {
    [Table::Nodes, Table::Ways, Table::Relations][kind as usize]
}

pub(super) fn parent_index(child: Kind, parent: Kind) -> Table {
    match (child, parent) {
        (_, Kind::Way) => Table::NodeWay,
        (Kind::Node, _) => Table::NodeRelation,
        (Kind::Way, _) => Table::WayRelation,
        (Kind::Relation, _) => Table::RelationRelation,
    }
}

/// The index rows of an element as (table, key, value), repeats included.
pub(super) fn index_rows(element: &Element) -> impl Iterator<Item = (Table, u64, u64)> {
    let cell = element.location().map(|location| (Table::CellNode, cell_of(location)));
    let children =
        element.children().map(|child| (parent_index(child.kind, element.kind()), child.id));
    cell.into_iter().chain(children).map(|(table, key)| (table, key, element.id))
}

/// Everything that some visible elements put into the tables, encoded and ready.
#[derive(Default)]
pub struct Rows {
    pub(super) locations: Vec<(u64, [u8; 12])>,
    pub(super) authors: Vec<Entry>,
    pub(super) indexes: Vec<(Table, u64, u64)>,
    records: Vec<(Table, u64, usize)>,
    record_bytes: Vec<u8>,
}

impl Rows {
    pub fn of(elements: &[Element], node_metadata: bool) -> Result<Rows> {
        let mut rows = Rows::without_indexes(elements, node_metadata)?;
        rows.indexes.extend(elements.iter().flat_map(index_rows));
        Ok(rows)
    }

    pub(super) fn without_indexes(elements: &[Element], node_metadata: bool) -> Result<Rows> {
        let mut rows = Rows::default();
        for element in elements {
            if let (Body::Node(location), true) = (&element.body, element.visible) {
                rows.locations.push((element.id, encode_location(*location, element.version)));
                rows.authors.extend(node_metadata.then(|| Entry::of(element)).flatten());
            }
        }
        let recorded = elements.iter().filter(|element| has_record(element));
        Encoder::new().encode(recorded, &mut rows.record_bytes, |element, end| {
            rows.records.push((record_table(element.kind()), element.id, end));
        })?;
        Ok(rows)
    }

    pub(super) fn records(&self) -> impl Iterator<Item = (Table, u64, &[u8])> {
        self.records.iter().scan(0, |start, &(table, id, end)| {
            Some((table, id, &self.record_bytes[std::mem::replace(start, end)..end]))
        })
    }
}

pub(super) fn has_record(element: &Element) -> bool {
    element.visible && (element.kind() != Kind::Node || !element.tags.is_empty())
}
