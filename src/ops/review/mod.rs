//! Helping a person to find a bad edit.

pub mod comments;
pub(crate) mod memory;
pub mod picture;
mod priority;
pub mod site;
pub mod summary;

/// The id of an Atom feed without a public address. Feeds that choose alike get the same.
fn feed_id(choice: &str) -> String {
    let mut checksum = flate2::Crc::new();
    checksum.update(choice.as_bytes());
    format!("urn:osm-adiff:review:{:08x}", checksum.sum())
}
pub mod revert;
