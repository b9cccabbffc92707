//! Publishes adiffs in Onramp's layout, named by Overpass minute.
//!
//! Unknown metadata is filled with libosmium's defaults, and `<meta>` has `replication_id` and
//! `replication_url`. A published file never changes, so where its id is taken it gets the next.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::format::adiff::{Meta, Reader, Writer};
use crate::base::format::state::{MAX_STATE_BYTES, State};
use crate::base::model::Time;
use crate::base::sys::input::{Input, read_text};
use crate::base::sys::log::note;
use crate::base::sys::output::Output;
use crate::run::bucket::{Bucket, Entry};
use crate::run::stage::Stage;

/// When Overpass's minute 0 began, in Unix time.
const FIRST_MINUTE_START: i64 = 1_347_432_900;

/// Publishes the gzipped `draft`, after empty files for up to `max_gap` skipped
/// minutes, and then `status.txt`. Doing it again for the last sequence writes the same files,
/// and for an earlier one nothing.
///
/// The ledger holds the last sequence, and the first and last id that it was given. It outlives
/// `status.txt`, which leaves with the upload.
pub fn publish(
    stage: &Stage,
    draft: PathBuf,
    State { sequence, timestamp }: State,
    max_gap: u64,
) -> Result<()> {
    let mut batch = stage.batch("onramp")?;
    let bucket = Bucket::beside(stage);
    let ledger = stage.onramp_ledger()?;
    let status = bucket.path(&Entry::OnrampStatus);
    let path = |id| bucket.path(&Entry::Onramp(id));
    let announced = status.exists().then(|| read_text(&status, MAX_STATE_BYTES)).transpose()?;
    let announced = announced.and_then(|text| text.trim().parse().ok());
    let free = match (&ledger[..], announced) {
        (&[last, first, id], _) if first <= id && last == sequence => Some(first),
        (&[last, first, id], _) if first <= id && last > sequence => return Ok(()),
        // The files between may have had edits, so their minutes must not be given as empty.
        (&[last, first, id], _) if first <= id && last + 1 < sequence => {
            Some((id + 1).max(last_finished_minute(timestamp.min(Time::now()))))
        }
        (&[_, first, id], _) if first <= id => Some(id + 1),
        (_, Some(id))
            if meta_of(&path(id)).and_then(|meta| meta.replication_id) >= Some(sequence) =>
        {
            return Ok(());
        }
        // Restored from before its first file, the stage must not count on from the status that it left.
        (&[], _) if stage.progress()?.bucket_ahead >= Some(sequence) => None,
        // An operator may have written the last id there; a torn ledger has a sequence instead.
        (&[id], None) if id.abs_diff(last_finished_minute(timestamp)) <= max_gap => Some(id + 1),
        (_, announced) => announced.map(|id| id + 1),
    };
    // Ids cannot go back, so one timestamp in the future would put all later ones ahead.
    let id = match free {
        Some(free) if timestamp > Time::now().plus(3600) => free,
        _ => last_finished_minute(timestamp.min(Time::now().plus(3600))).max(free.unwrap_or(0)),
    };
    let free = free.unwrap_or(id);
    batch.write(stage.onramp_ledger_path(), format!("{sequence} {free} {id}\n").as_bytes())?;
    batch.then();

    if id - free > max_gap {
        note!("minutes {free} to {} get no files: the gap is past the limit of {max_gap}", id - 1);
    } else {
        for skipped in free..id {
            let end = Time::from_unix(FIRST_MINUTE_START + 60 * (skipped as i64 + 1));
            let meta = Meta { osm_base: Some(end), ..meta_of(&draft).unwrap_or_default() };
            Writer::new(Output::create(&batch.draft(path(skipped)), true)?, &meta).finish()?;
        }
    }
    batch.add(draft, path(id));
    batch.then();
    if announced < Some(id) {
        batch.write(status, id.to_string().as_bytes())?;
    }
    stage.commit(&mut batch, None)
}

fn last_finished_minute(time: Time) -> u64 {
    ((time.unix() - FIRST_MINUTE_START) / 60 - 1).max(0) as u64
}

/// None for a file that has left with an upload.
fn meta_of(adiff: &Path) -> Option<Meta> {
    let mut reader = Reader::new(Input::open(adiff).ok()?);
    reader.first_instruction().ok().map(|_| reader.meta().clone())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_takes_the_last_finished_minute() {
        let minute = |time: &str| super::last_finished_minute(time.parse().unwrap());
        assert_eq!(minute("2018-01-10T02:42:00Z"), 2801986);
        assert_eq!(minute("2018-01-10T02:41:59Z"), 2801985);
        assert_eq!(minute("2009"), 0);
    }
}
