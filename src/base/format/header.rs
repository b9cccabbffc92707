//! What a snapshot says about itself, and its place in a replication feed.

use crate::base::model::{Bounds, Time};

#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The last sequence that is already applied.
    pub sequence: Option<u64>,
    pub timestamp: Option<Time>,
    pub feed_url: Option<String>,
    /// The file declares that it holds old versions.
    pub history: bool,
    /// Its ways carry the positions of their nodes.
    pub positions_on_ways: bool,
    /// The box that it says it covers.
    pub bounds: Option<Bounds>,
}
