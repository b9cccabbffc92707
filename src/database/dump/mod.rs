//! Writes the database as a snapshot.

mod smart;

use std::path::Path;

use anyhow::Result;

use super::area::Area;
use super::osmx::{Database, Snapshot};
use super::scan::{Stretch, scan};
use crate::base::format::header::Header;
use crate::base::format::pbf::{encode_block, encode_header};
use crate::base::model::{Bounds, Kind, Location};
use crate::base::sys::log::note;
use crate::base::sys::output::Output;
use crate::base::sys::parallel::workers;

/// By type. Relations can be large.
const BATCH_ELEMENTS: [usize; 3] = [8000, 8000, 1000];

/// Writes one state of `database` to stdout as a sorted PBF, while updates go on.
/// With an area, it writes a smart extract.
pub fn run(database: &Path, area: Option<&Area>) -> Result<()> {
    let mut output = Output::binary_stdout("a PBF")?;
    let database = Database::open(database)?;
    let region = area.map(Area::region).transpose()?;
    let mut snapshots = database.snapshots(workers() + 1)?;
    let scanner = snapshots.remove(0);
    let header = Header {
        sequence: scanner.sequence()?,
        timestamp: scanner.timestamp()?,
        feed_url: scanner.feed_url()?,
        bounds: region.as_ref().and_then(|region| bounds(region.extent())),
        ..Header::default()
    };
    let chosen =
        region.map(|region| smart::choose(&scanner, &mut snapshots, &region)).transpose()?;
    if chosen.as_ref().is_some_and(|[nodes, ..]| nodes.is_empty()) {
        note!("warning: the area meets no data; check that longitude comes before latitude");
    }
    output.write(&encode_header(&header)?)?;
    let mut stretches = Vec::new();
    for kind in Kind::ALL {
        let (count, ids) = match chosen.as_ref().map(|chosen| &chosen[kind as usize]) {
            Some(ids) => (ids.iter().count() as u64, Box::new(ids.iter().map(Ok)) as _),
            None => scanner.ids(kind, true)?,
        };
        stretches.push(Stretch { kind, count, ids, batch_size: BATCH_ELEMENTS[kind as usize] });
    }
    let encode = |elements: Vec<_>, _: &Snapshot| encode_block(&elements);
    scan("dumping", snapshots, stretches, encode, |_, bytes| output.write(&bytes))?;
    output.finish(&[])
}

fn bounds(extent: geo::Rect) -> Option<Bounds> {
    let corner =
        |at: geo::Coord| Location::new((at.x * 1e7).round() as i64, (at.y * 1e7).round() as i64);
    Some(Bounds { min: corner(extent.min())?, max: corner(extent.max())? })
}
