//! The one OSM model. It knows no file format and no storage.

mod action;
mod change;
mod element;
mod location;
mod role;
mod time;

pub use action::{Action, Placed, Vertex};
pub use element::{Author, Body, Element, Key, Kind, Member, Tags, TagsBuilder, moments};
pub use location::{Bounds, Location};
pub use role::Role;
pub use time::Time;
