//! Writes GeoParquet 1.1, with the columns that `docs/export.md` lists.
//!
//! | | ohsome-planet | Here |
//! |---|---|---|
//! | Two versions in one changeset | Two rows | One |
//! | Entering and leaving a filter or an area | Has neither | A creation and a deletion |
//! | Deltas of a deletion | 0 | Negative, so that they sum to the map |
//! | Length | Approximate | Geodesic |
//! | A relation that is no area | Its box | Its members' shapes |
//!
//! A run that fails leaves no footer, so no reader opens its file.

mod cells;
mod row;
mod wkb;
mod writer;

pub use self::cells::{Cells, Scalar};
pub use self::row::{Change, Row, Table};
pub use self::writer::{KeyType, Writer};
