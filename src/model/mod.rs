//! The one OSM model. It knows no file format and no storage.

mod action;
mod change;
mod element;
mod location;
mod member;
mod time;

pub use action::{Action, Placed, Vertex};
pub use change::TagChanges;
pub use element::{Author, Body, Element, Key, Kind, Tags, TagsBuilder, known, moments};
pub use location::{Bounds, Location, rounded_degrees};
pub use member::Member;
pub use time::Time;
