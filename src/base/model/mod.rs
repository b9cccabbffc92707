//! The one OSM model. It knows no file format and no storage.

mod action;
mod difference;
mod element;
mod history;
mod key;
mod line;
mod location;
mod member;
mod side;
mod tally;
mod time;

pub use action::{Action, Placed};
pub use difference::{TagChanges, tag_changes};
pub use element::{Author, Body, Element, Tags, TagsBuilder, known, moments};
pub use history::{History, Junction, LeftNode, Start, Versions};
pub use key::{Key, Kind};
pub use line::{Line, Vertex};
pub use location::{Bounds, Location, rounded_degrees};
pub use member::Member;
pub use side::Side;
pub use tally::Tally;
pub use time::Time;
