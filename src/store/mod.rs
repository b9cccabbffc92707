//! Where data is kept: the database, a replication feed, the stage folder and the bucket.

pub mod bucket;
pub mod stage;
