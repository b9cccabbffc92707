//! Exports the database as CSV with geometry.
//!
//! One thread scans the files in id order, and workers build the rows of a batch each. All of
//! them see the same state of the database. The heap holds a few batches, at any database size.

mod files;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

use self::files::Files;
#[cfg(feature = "parquet")]
pub use self::parquet::write_parquet;
use self::rows::CsvText;
use crate::model::Kind;
use crate::store::osmx::{Database, Snapshot};
use crate::sys::choice::choice;
use crate::sys::log::note;
use crate::sys::meter::Meter;
use crate::sys::output::Output;
use crate::sys::parallel::{batches, map_in_order_with, workers};
use crate::sys::publish::Batch;

/// One of the four outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

/// The name under which [`CsvFile`] was released.
pub type Table = CsvFile;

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
#[non_exhaustive]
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
#[non_exhaustive]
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
    anyhow::bail!(crate::format::NO_PARQUET)
}

/// What to export.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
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
    let mut snapshots = database.snapshots(workers() + 1)?;
    let scanner = snapshots.remove(0);
    let (mut counts, mut scans) = ([0; Kind::ALL.len()], Vec::new());
    for &kind in options.only.map_or(&Kind::ALL[..], CsvFile::kinds) {
        let (count, ids) = scanner.ids(kind, options.untagged)?;
        counts[kind as usize] = count;
        scans.push(batches(ids, batch_size(kind, count, options)).map(move |ids| Ok((kind, ids?))));
    }

    let mut progress = Meter::new("exporting", Some(counts.iter().sum()));
    let (mut done, mut flaws) = ([0; Kind::ALL.len()], BTreeMap::new());
    let work = |snapshot: &mut Snapshot, (kind, batch): (Kind, Vec<u64>)| {
        let mut rows = CsvText::new(options);
        rows.add_all(snapshot.elements(kind, &batch)?, snapshot)?;
        Ok((kind, batch.len() as u64, rows))
    };
    let write = |(kind, scanned, rows): (Kind, u64, CsvText)| {
        for csv in CsvFile::ALL {
            let sum = |numbers: &[u64]| {
                csv.kinds().iter().map(|&kind| numbers[kind as usize]).sum::<u64>()
            };
            let chunks = options.chunks.map_or(1, NonZeroU16::get);
            files.write(
                csv,
                1 + sum(&done) * u64::from(chunks) / sum(&counts).max(1),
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
        done[kind as usize] += scanned;
        progress.set(done.iter().sum());
        Ok(())
    };
    beside_node_scan(&database, options, || {
        map_in_order_with(snapshots, scans.into_iter().flatten(), work, write)
    })?;
    drop(progress);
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

/// Ways look their nodes up all over the file, one page at a time. A scan brings the same pages in at
/// the disk's full speed. An export of the nodes is such a scan; any other gets one beside it.
fn beside_node_scan(
    database: &Database,
    options: &Options,
    export: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let is_done = AtomicBool::new(!matches!(options.only, Some(CsvFile::Ways | CsvFile::Polygons)));
    std::thread::scope(|scope| {
        // Its failure costs only time: the export meets any real fault.
        scope.spawn(|| database.snapshot()?.warm_positions(|| is_done.load(Relaxed)));
        let exported = export();
        is_done.store(true, Relaxed);
        exported
    })
}

/// A relation can be a whole country's border, so few go into a batch. A chunk is whole batches.
fn batch_size(kind: Kind, count: u64, options: &Options) -> usize {
    let per_chunk = count / options.chunks.map_or(1, |chunks| 8 * u64::from(chunks.get()));
    per_chunk.clamp(1, [4096, 1024, 8][kind as usize]) as usize
}
