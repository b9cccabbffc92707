//! What the tools do, grouped by what their user is doing.

pub mod folder;
