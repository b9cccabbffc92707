//! What a snapshot says about its place in a replication feed.

use crate::model::Time;

#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The last sequence that is already applied.
    pub sequence: Option<u64>,
    pub timestamp: Option<Time>,
    pub feed_url: Option<String>,
    /// The file declares that it holds old versions.
    pub history: bool,
}
