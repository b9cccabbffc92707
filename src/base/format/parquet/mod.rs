//! Writes GeoParquet 1.1, with the columns that `docs/parquet.md` lists.

mod cells;
mod row;
mod wkb;
mod writer;

pub use self::cells::{Cells, Scalar};
pub use self::row::{Change, Row, Table};
pub use self::writer::{KeyType, Writer};
