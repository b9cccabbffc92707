//! Reads a surveyed history. One thread stores the members and hands the objects on in batches,
//! and workers turn those into items.

use std::sync::OnceLock;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::{Context, Result};

use super::life::{Life, Stores, start_times};
use super::members::MemberWriter;
use super::query::Query;
use super::survey::Survey;
use crate::base::format::osm_file::OsmFile;
use crate::base::model::{Element, Kind};
use crate::base::sys::parallel::{map_uneven_in_order, workers};
use crate::history::aggregate::item::Item;

/// Of versions and their members in a batch, roughly.
const BATCH_WEIGHT: usize = 4000;
const WAY_MEMBER_WEIGHT: usize = 20;

/// All versions of each of some objects.
type Batch = Vec<Vec<Element>>;

pub fn read<B: Default + Send>(
    file: OsmFile,
    survey: &Survey,
    query: &Query,
    gather: impl Fn(&mut B, &Item) -> Result<()> + Sync,
    sink: impl FnMut(B) -> Result<()>,
) -> Result<()> {
    let stores: Stores = [OnceLock::new(), OnceLock::new()];
    let work = |batch: Batch| {
        let mut gathered = B::default();
        for versions in &batch {
            Life::new(versions, &stores, query).emit(&mut |item| gather(&mut gathered, item))?;
        }
        Ok(gathered)
    };
    std::thread::scope(|scope| {
        let (batches, queue) = sync_channel(workers());
        let stores = &stores;
        scope.spawn(move || {
            if let Err(error) = distribute(file, survey, query, stores, &batches) {
                // Nobody listens if the work has failed already.
                let _ = batches.send(Err(error));
            }
        });
        map_uneven_in_order(queue.into_iter(), work, sink)
    })
}

/// Each store is complete before the first object of a later type is sent.
fn distribute(
    file: OsmFile,
    survey: &Survey,
    query: &Query,
    stores: &Stores,
    batches: &SyncSender<Result<Batch>>,
) -> Result<()> {
    let send = |batch| batches.send(Ok(batch)).ok().context("the work has stopped");
    let mut writers = [Some(MemberWriter::new()?), Some(MemberWriter::new()?)];
    let mut batch = Batch::new();
    let mut weight = 0;
    file.up_to(survey.last_kind()).read_history(|versions| {
        let key = versions[0].key();
        for (store, writer) in stores.iter().zip(&mut writers).take(key.kind as usize) {
            if let Some(writer) = writer.take() {
                let _ = store.set(writer.finish()?);
            }
        }
        if survey.is_member(key)
            && let Some(writer) = &mut writers[key.kind as usize]
        {
            writer.push(versions, &start_times(versions))?;
        }
        if survey.is_object(key) {
            let child_weight = if key.kind == Kind::Relation { WAY_MEMBER_WEIGHT } else { 1 };
            let of_version = |version: &Element| {
                1 + child_weight * (version.nodes().len() + version.members().len())
            };
            // As features, an object may be written once for each timestamp.
            weight +=
                versions.iter().map(of_version).sum::<usize>() * query.times.len().div_ceil(64);
            batch.push(std::mem::take(versions));
        }
        if weight >= BATCH_WEIGHT {
            weight = 0;
            send(std::mem::take(&mut batch))?;
        }
        Ok(())
    })?;
    send(batch)
}
