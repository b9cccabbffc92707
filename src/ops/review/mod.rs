//! Helping a person to find a bad edit.

pub mod picture;
pub mod site;
pub mod summary;
