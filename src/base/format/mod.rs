//! One reader and one writer for each file format.

pub mod adiff;
pub mod changesets;
pub mod comments;
pub mod csv;
pub mod files;
pub mod foreign;
pub mod geojson;
pub mod header;
pub mod id_list;
pub mod number;
pub mod odd;
pub mod osm_file;
pub mod osm_xml;
#[cfg(feature = "parquet")]
pub mod parquet;
pub mod pbf;
pub mod poly;
pub mod regions;
mod scanner;
pub mod state;
pub mod summary;
pub mod svg;
pub mod xml;
pub mod zone;

pub const NO_PARQUET: &str = "this build writes no Parquet; build it with --features parquet";
