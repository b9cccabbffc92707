//! Tells the review who has edited a snapshot, before any change file overwrites their names.
//!
//! The list begins with `TIME CHECKSUM` of the snapshot, and then has `UID CHANGESET TIME` lines.
//!
//! A snapshot names only each element's last editor, and public extracts name none. So a page's "first
//! changeset here" says since when we know.

use std::path::Path;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::base::model::{Author, Kind, Time};
use crate::base::sys::checksum;
use crate::base::sys::order::Order;
use crate::base::sys::output::Output;
use crate::base::sys::parallel::batches;
use crate::database::osmx::{Database, Snapshot};
use crate::run::stage::{Stage, Transition};

/// A larger snapshot would take too long to read for its authors.
const MAX_SNAPSHOT_WAYS: u64 = 20_000_000;

pub fn list_for_review(stage: &Stage, database: &Path) -> Result<()> {
    let mut batch = stage.batch("authors")?;
    let draft = batch.draft(stage.review().mapper_list("snapshot".as_ref()));
    write_list(&Database::open(database)?.snapshot()?, &draft)?;
    stage.commit(&mut batch, Some(Transition::AuthorsListed))
}

/// Untagged nodes are left out, since not every layout knows their authors.
fn write_list(snapshot: &Snapshot, path: &Path) -> Result<()> {
    // Each with its mapper, and the time of its first edit.
    let mut changesets = FxHashMap::<u32, (u32, Time)>::default();
    let (ways, _) = snapshot.ids(Kind::Way, false)?;
    for kind in Kind::ALL.into_iter().filter(|_| ways <= MAX_SNAPSHOT_WAYS) {
        for ids in batches(snapshot.ids(kind, false)?.1, 4096) {
            let authors = snapshot.elements(kind, &ids?)?.into_iter().map(|element| element.author);
            for Author { uid, changeset, timestamp, .. } in
                authors.filter(|author| author.uid != 0 && author.changeset != 0)
            {
                let (_, start) = changesets.entry(changeset).or_insert((uid, timestamp));
                *start = timestamp.min(*start);
            }
        }
    }
    let mut all = Vec::from_iter(changesets);
    all.order();
    let time = seconds(snapshot.timestamp()?.unwrap_or_default());
    let (nodes, mut node_ids) = snapshot.ids(Kind::Node, true)?;
    let first_node = node_ids.next().transpose()?;
    let origin =
        checksum(format!("{time} {:?} {nodes} {first_node:?} {ways}", snapshot.sequence()?));
    let mut output = Output::create(path, false)?;
    let mut buffer = format!("{time} {origin}\n").into_bytes();
    for (changeset, (uid, start)) in all {
        buffer.extend(format!("{uid} {changeset} {}\n", seconds(start)).bytes());
        output.drain_if_full(&mut buffer)?;
    }
    output.finish(&buffer)
}

/// The review keeps times in 32 bits.
fn seconds(time: Time) -> i64 {
    time.unix().clamp(0, u32::MAX.into())
}
