//! What the tools do, grouped by what their user is doing.

pub mod adiffs;
#[cfg(feature = "postgres")]
pub mod api_feed;
pub mod changes;
pub mod folder;
pub mod review;
