//! One reader and one writer for each file format.

pub mod adiff;
pub mod header;
pub mod number;
pub mod osm_file;
pub mod osm_xml;
pub mod pbf;
pub mod state;
pub mod varint;
pub mod xml;
