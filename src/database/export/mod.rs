//! Exports the database as CSV with geometry.
//!
//! One thread scans the files in id order, and workers build the rows of a batch each. All of
//! them see the same state of the database. The heap holds a few batches, at any database size.

mod files;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
pub(crate) mod shape_record;

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

use self::files::Files;
#[cfg(feature = "parquet")]
pub use self::parquet::write_parquet;
use self::rows::CsvText;
use super::osmx::{Database, Snapshot};
use super::scan::{Place, Stretch, scan};
use crate::base::model::{Element, Kind};
use crate::base::sys::choice::choice;
use crate::base::sys::log::note;
use crate::base::sys::output::Output;
use crate::base::sys::parallel::workers;
use crate::base::sys::publish::Batch;

/// One of the four outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CsvFile {
    /// `nodes.csv`
    Nodes,
    /// `ways.csv`
    Ways,
    /// `polygons.csv`
    Polygons,
    /// `rels.csv`
    Rels,
}
choice!(CsvFile { "nodes" => CsvFile::Nodes, "ways" => CsvFile::Ways, "polygons" => CsvFile::Polygons, "rels" => CsvFile::Rels });

impl CsvFile {
    const ALL: [CsvFile; 4] = [CsvFile::Nodes, CsvFile::Ways, CsvFile::Polygons, CsvFile::Rels];

    fn file_name(self) -> &'static str {
        ["nodes.csv", "ways.csv", "polygons.csv", "rels.csv"][self as usize]
    }

    /// The element types that its rows come from, in order.
    fn kinds(self) -> &'static [Kind] {
        [&[Kind::Node][..], &[Kind::Way], &[Kind::Way, Kind::Relation], &[Kind::Relation]]
            [self as usize]
    }
}

/// How lines and polygons are written.
#[derive(Clone, Copy, Debug, Default)]
pub enum Geometry {
    /// A Shapefile record in base64.
    #[default]
    Shapefile,
    /// Well-known text.
    Wkt,
}
choice!(Geometry { "shapefile" => Geometry::Shapefile, "wkt" => Geometry::Wkt });

/// How tags, and a relation's members, are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TagForm {
    /// `key=value|key=value`
    #[default]
    Pipes,
    /// JSON.
    Json,
}
choice!(TagForm { "pipes" => TagForm::Pipes, "json" => TagForm::Json });

/// The kind of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Four files in a folder.
    Csv,
    /// One GeoParquet file.
    Parquet,
}
choice!(Form { "csv" => Form::Csv, "parquet" => Form::Parquet });

/// This build has no Parquet writer.
#[cfg(not(feature = "parquet"))]
pub fn write_parquet(_database: &Path, _file: &Path, _options: &Options) -> Result<()> {
    anyhow::bail!(crate::base::format::NO_PARQUET)
}

/// What to export.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Untagged nodes and ways too.
    pub untagged: bool,
    /// Closed ways are polygons by their tags, not only by `area=yes`.
    pub areas: bool,
    /// Polygon ids start with `w` or `r`.
    pub typed_ids: bool,
    /// Just this csv.
    pub only: Option<CsvFile>,
    /// The form of the geometry column.
    pub geometry: Geometry,
    /// The form of the tags and members.
    pub tags: TagForm,
    /// Each file begins with the names of its columns.
    pub header: bool,
    /// Each csv is a folder of this many files.
    pub chunks: Option<NonZeroU16>,
    /// Replace existing output.
    pub overwrite: bool,
    /// Where to list what could not be built.
    pub incomplete: Option<PathBuf>,
}

impl Options {
    fn header(&self, csv: CsvFile) -> &'static str {
        match (csv, self.geometry) {
            _ if !self.header => "",
            (CsvFile::Nodes, _) => "id,lon,lat,tags\n",
            (CsvFile::Rels, _) => "id,tags,members\n",
            // GDAL looks for this name.
            (_, Geometry::Wkt) => "id,WKT,tags\n",
            (_, Geometry::Shapefile) => "id,shape,tags\n",
        }
    }

    fn wants(&self, csv: CsvFile) -> bool {
        self.only.is_none_or(|only| only == csv)
    }
}

/// Writes the files into `folder`, or with `only` and the folder `-`, one to stdout.
pub fn run(database: &Path, folder: &Path, options: &Options) -> Result<()> {
    let database = Database::open(database)?;
    let mut files = Files::new(folder, options)?;
    let mut list = match &options.incomplete {
        Some(path) => {
            let mut batch = Batch::beside(path)?;
            Some((Output::create(&batch.draft(path.clone()), false)?, batch))
        }
        None => None,
    };
    let mut flaws = BTreeMap::new();
    let work = |elements, snapshot: &Snapshot| {
        let mut rows = CsvText::new(options);
        rows.add_all(elements, snapshot).map(|()| rows)
    };
    let write = |Place { done, counts }: &Place, rows: CsvText| {
        for csv in CsvFile::ALL {
            let sum = |numbers: &[u64]| {
                csv.kinds().iter().map(|&kind| numbers[kind as usize]).sum::<u64>()
            };
            let chunks = options.chunks.map_or(1, NonZeroU16::get);
            files.write(
                csv,
                1 + sum(done) * u64::from(chunks) / sum(counts).max(1),
                &rows.text[csv as usize],
            )?;
        }
        rows.flaws.iter().for_each(|(_, flaw)| *flaws.entry(*flaw).or_insert(0u64) += 1);
        if let Some((output, _)) = &mut list {
            let lines = rows
                .flaws
                .iter()
                .map(|(key, flaw)| format!("{},{},{}\n", key.kind.name(), key.id, flaw.describe()));
            output.write(lines.collect::<String>().as_bytes())?;
        }
        Ok(())
    };
    scan_wanted(&database, options, work, write)?;
    files.commit()?;
    if !flaws.is_empty() {
        let causes: Vec<_> =
            flaws.iter().map(|(flaw, count)| format!("{count} with {}", flaw.describe())).collect();
        note!(
            "incomplete geometry, not built: {}; --incomplete FILE lists them",
            causes.join(", ")
        );
    }
    list.map_or(Ok(()), |(_, mut batch)| batch.commit())
}

fn scan_wanted<U: Send>(
    database: &Database,
    options: &Options,
    work: impl Fn(Vec<Element>, &Snapshot) -> Result<U> + Sync,
    sink: impl FnMut(&Place, U) -> Result<()>,
) -> Result<()> {
    let mut snapshots = database.snapshots(workers() + 1)?;
    let scanner = snapshots.remove(0);
    let mut stretches = Vec::new();
    for &kind in options.only.map_or(&Kind::ALL[..], CsvFile::kinds) {
        let (count, ids) = scanner.ids(kind, options.untagged)?;
        stretches.push(Stretch { kind, count, ids, batch_size: batch_size(kind, count, options) });
    }
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        // Ways look their nodes up all over the file, one page at a time. A scan brings the same pages
        // in at the disk's full speed. Its failure costs only time: the export meets any real fault.
        if matches!(options.only, Some(CsvFile::Ways | CsvFile::Polygons)) {
            scope.spawn(|| database.snapshot()?.warm_positions(|| is_done.load(Relaxed)));
        }
        let exported = scan("exporting", snapshots, stretches, work, sink);
        is_done.store(true, Relaxed);
        exported
    })
}

/// A relation can be a whole country's border, so few go into a batch. A chunk is whole batches.
fn batch_size(kind: Kind, count: u64, options: &Options) -> usize {
    let per_chunk = count / options.chunks.map_or(1, |chunks| 8 * u64::from(chunks.get()));
    per_chunk.clamp(1, [4096, 1024, 8][kind as usize]) as usize
}
