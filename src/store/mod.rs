//! Where data is kept: the database, a replication feed, and the stage folder.

pub mod feed;
pub mod osmx;
pub mod stage;
