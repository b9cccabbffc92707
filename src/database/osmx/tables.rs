//! The tables of each layout, and the keys of the one that holds facts about the whole file.

use crate::base::model::Kind;

pub const SEQUENCE_KEY: &str = "osmosis_replication_sequence_number";
pub const TIMESTAMP_KEY: &str = "osmosis_replication_timestamp";
pub const FEED_URL_KEY: &str = "osmosis_replication_base_url";
pub const JUMPS_KEY: &str = "osm_adiff_version_jumps";
pub const ZONE_KEY: &str = "osm_adiff_zone";
pub const FILENAME_KEY: &str = "import_filename";
/// Only a packed file has it.
pub const VERSION_KEY: &str = "osm_adiff_format";
pub const PACKED_VERSION: &str = "2";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    Metadata,
    Locations,
    Nodes,
    Ways,
    Relations,
    CellNode,
    NodeWay,
    NodeRelation,
    WayRelation,
    RelationRelation,
    NodeMetadata,
}

impl Table {
    pub const COUNT: usize = Table::NodeMetadata as usize + 1;

    pub fn of(kind: Kind) -> Table {
        [Table::Nodes, Table::Ways, Table::Relations][kind as usize]
    }

    pub fn of_parents(child: Kind, parent: Kind) -> Table {
        match (child, parent) {
            (_, Kind::Way) => Table::NodeWay,
            (Kind::Node, _) => Table::NodeRelation,
            (Kind::Way, _) => Table::WayRelation,
            (Kind::Relation, _) => Table::RelationRelation,
        }
    }

    pub fn is_index(self) -> bool {
        (Table::CellNode..=Table::RelationRelation).contains(&self)
    }
}

/// Which tables a file has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Express,
    /// OSMExpress's, and one of ours with the authors of untagged nodes.
    ExpressWithAuthors,
    Packed,
}

const EXPRESS: [(Table, &str); 11] = [
    (Table::Metadata, "metadata"),
    (Table::Locations, "locations"),
    (Table::Nodes, "nodes"),
    (Table::Ways, "ways"),
    (Table::Relations, "relations"),
    (Table::CellNode, "cell_node"),
    (Table::NodeWay, "node_way"),
    (Table::NodeRelation, "node_relation"),
    (Table::WayRelation, "way_relation"),
    (Table::RelationRelation, "relation_relation"),
    (Table::NodeMetadata, "node_metadata"),
];

/// No name is one of OSMExpress's, so that its programs cannot write into these.
const PACKED: [(Table, &str); 8] = [
    (Table::Metadata, "packed_metadata"),
    (Table::Nodes, "packed_nodes"),
    (Table::Ways, "packed_ways"),
    (Table::Relations, "packed_relations"),
    (Table::NodeWay, "packed_node_way"),
    (Table::NodeRelation, "packed_node_relation"),
    (Table::WayRelation, "packed_way_relation"),
    (Table::RelationRelation, "packed_relation_relation"),
];

impl Format {
    /// With their names. The metadata comes first.
    pub(super) fn tables(self) -> &'static [(Table, &'static str)] {
        match self {
            Format::Express => &EXPRESS[..EXPRESS.len() - 1],
            Format::ExpressWithAuthors => &EXPRESS,
            Format::Packed => &PACKED,
        }
    }

    /// Whether a key of the table has many values, all ids.
    pub(super) fn has_lists(self, table: Table) -> bool {
        self != Format::Packed && table.is_index()
    }
}
