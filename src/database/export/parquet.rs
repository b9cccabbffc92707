//! The current map as one GeoParquet file.

use std::path::Path;

use anyhow::Result;

use super::{CsvFile, Options, scan_wanted};
use crate::base::format::parquet::{Cells, Row, Table, Writer};
use crate::base::geometry::{Class, Shape};
use crate::base::model::{Element, Kind};
use crate::base::sys::input::is_stdin;
use crate::base::sys::output::Output;
use crate::base::sys::publish::Batch;
use crate::database::osmx::{Database, Snapshot};

/// Writes `file`, or stdout for `-`. Of the options, `untagged`, `only` and `overwrite` apply.
pub fn write_parquet(database: &Path, file: &Path, options: &Options) -> Result<()> {
    let database = Database::open(database)?;
    if is_stdin(file) {
        return write(&database, Output::binary_stdout("Parquet")?, options);
    }
    anyhow::ensure!(!file.is_dir(), "{}: is a folder; name a file", file.display());
    anyhow::ensure!(
        options.overwrite || !file.exists(),
        "{}: exists already; name a new file, or give --overwrite to replace one",
        file.display()
    );
    let mut batch = Batch::beside(file)?;
    write(&database, Output::create(&batch.draft(file.into()), false)?, options)?;
    batch.commit()
}

fn write(database: &Database, output: Output, options: &Options) -> Result<()> {
    let mut writer = Writer::new(output, Table::Map, &[])?;
    let work = |elements, snapshot: &Snapshot| rows(elements, snapshot, options);
    scan_wanted(database, options, work, |_, cells| writer.write(cells))?;
    writer.finish()
}

fn rows(mut elements: Vec<Element>, snapshot: &Snapshot, options: &Options) -> Result<Cells> {
    elements.retain(|element| {
        options.untagged || element.kind() == Kind::Relation || !element.tags.is_empty()
    });
    let members = snapshot.members(elements.iter())?;
    let mut cells = Cells::default();
    for placed in elements.into_iter().map(|element| members.place(element)) {
        let element = &placed.element;
        let shape = &Shape::of(&placed);
        let is_polygon = shape.class == Class::Polygon;
        if options.only == Some(if is_polygon { CsvFile::Ways } else { CsvFile::Polygons }) {
            continue;
        }
        let author = &element.author;
        let measures = [shape.area_m2(), shape.length_m()];
        let time = author.timestamp.known();
        let row = Row { element, shape, measures, time, author, comment: None, change: None };
        row.push(Table::Map, std::iter::empty(), &mut cells);
    }
    Ok(cells)
}
