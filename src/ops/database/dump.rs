//! Writes the database as a snapshot.

use std::path::Path;

use anyhow::Result;

use crate::format::header::Header;
use crate::format::pbf::{encode_block, encode_header};
use crate::model::Kind;
use crate::store::osmx::{Database, Snapshot};
use crate::sys::meter::Meter;
use crate::sys::output::Output;
use crate::sys::parallel::{batches, map_in_order_with, workers};

/// By type. Relations can be large.
const BATCH_ELEMENTS: [usize; 3] = [8000, 8000, 1000];

/// Writes one state of `database` to stdout as a sorted PBF, while updates go on.
pub fn run(database: &Path) -> Result<()> {
    let database = Database::open(database)?;
    let mut snapshots = database.snapshots(workers() + 1)?;
    let scanner = snapshots.remove(0);
    let header = Header {
        sequence: scanner.sequence()?,
        timestamp: scanner.timestamp()?,
        feed_url: scanner.feed_url()?,
        ..Header::default()
    };
    let mut output = Output::stdout(false)?;
    output.write(&encode_header(&header)?)?;
    let (mut total, mut scans) = (0, Vec::new());
    for kind in Kind::ALL {
        let (count, ids) = scanner.ids(kind, true)?;
        total += count;
        scans.push(batches(ids, BATCH_ELEMENTS[kind as usize]).map(move |ids| Ok((kind, ids?))));
    }
    let (mut progress, mut done) = (Meter::new("dumping", Some(total)), 0);
    let encode = |snapshot: &mut Snapshot, (kind, ids): (Kind, Vec<u64>)| {
        Ok((ids.len() as u64, encode_block(&snapshot.elements(kind, &ids)?)?))
    };
    map_in_order_with(snapshots, scans.into_iter().flatten(), encode, |(count, bytes)| {
        done += count;
        progress.set(done);
        output.write(&bytes)
    })?;
    output.finish(&[])
}
