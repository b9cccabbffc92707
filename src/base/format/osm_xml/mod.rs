//! OSM XML: snapshots, histories and change files.

mod change;
mod element;
mod josm;
mod snapshot;
mod write;

pub use change::{read_change, scan_change, try_scan_change};
pub use element::{ElementParser, MAX_CHILDREN, MAX_POINTS, MAX_TEXT_BYTES};
pub use josm::JosmWriter;
pub use snapshot::{NEGATIVE_ID_IN_SNAPSHOT, SnapshotReader};
pub use write::{
    ChangeWriter, Section, Style, push_author, push_element, push_member_start, push_tags,
};
