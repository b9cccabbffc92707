//! Works through elements of the database in id order, a batch to a worker.

use anyhow::Result;

use super::osmx::{Ids, Snapshot};
use crate::base::model::{Element, Kind};
use crate::base::sys::meter::Meter;
use crate::base::sys::parallel::{batches, map_in_order_with};

/// The elements of one type.
pub struct Stretch<'a> {
    pub kind: Kind,
    pub count: u64,
    pub ids: Ids<'a>,
    pub batch_size: usize,
}

/// How many elements of each type came before a batch, and how many there are.
#[derive(Default)]
pub struct Place {
    pub done: [u64; Kind::ALL.len()],
    pub counts: [u64; Kind::ALL.len()],
}

/// There is a worker for each of `snapshots`. `doing` names the progress bar.
pub fn scan<U: Send>(
    doing: &'static str,
    snapshots: Vec<Snapshot>,
    stretches: Vec<Stretch>,
    work: impl Fn(Vec<Element>, &Snapshot) -> Result<U> + Sync,
    mut sink: impl FnMut(&Place, U) -> Result<()>,
) -> Result<()> {
    let mut place = Place::default();
    stretches.iter().for_each(|stretch| place.counts[stretch.kind as usize] = stretch.count);
    let mut meter = Meter::new(doing, Some(place.counts.iter().sum()));
    let all = stretches.into_iter().flat_map(|Stretch { kind, ids, batch_size, .. }| {
        batches(ids, batch_size).map(move |ids| Ok((kind, ids?)))
    });
    let read = |snapshot: &mut Snapshot, (kind, ids): (Kind, Vec<u64>)| {
        Ok((kind, ids.len() as u64, work(snapshot.elements(kind, &ids)?, snapshot)?))
    };
    map_in_order_with(snapshots, all, read, |(kind, count, result)| {
        sink(&place, result)?;
        place.done[kind as usize] += count;
        meter.set(place.done.iter().sum());
        Ok(())
    })
}
