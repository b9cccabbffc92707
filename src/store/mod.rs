//! Where data is kept: the database, a replication feed, and the stage folder.

#[cfg(feature = "postgres")]
pub mod apidb;
pub mod feed;
pub mod osmx;
pub mod stage;
