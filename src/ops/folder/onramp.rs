//! Publishes adiffs in Onramp's layout, named by Overpass minute.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::format::adiff::{Meta, Reader, Verbatim, Writer};
use crate::format::state::MAX_STATE_BYTES;
use crate::model::Time;
use crate::store::bucket::{Bucket, Entry};
use crate::store::stage::Stage;
use crate::sys::AtPath;
use crate::sys::input::{Input, read_text};
use crate::sys::log::note;
use crate::sys::output::Output;

/// When Overpass's minute 0 began, in Unix time.
const FIRST_MINUTE_START: i64 = 1_347_432_900;

/// Publishes the gzipped `adiff` in `folder`, after empty files for up to `max_gap` skipped
/// minutes, and then `status.txt`. Doing it again for the last sequence writes the same files,
/// and for an earlier one nothing.
///
/// The ledger holds the last sequence, and the first and last id that it was given. It outlives
/// `status.txt`, which leaves with the upload.
pub fn publish(adiff: &Path, stage: &Path, folder: &Path, max_gap: u64) -> Result<()> {
    let input = Input::open(adiff)?;
    let gzipped = input.is_gzipped();
    let mut reader = Reader::new(input);
    while reader.next(Verbatim::Always)?.is_some() {}
    let remedy =
        || format!("{}: write it with augment --gzip --sequence N --url URL", adiff.display());
    let meta = reader.meta();
    let (sequence, timestamp) =
        meta.replication_id.zip(meta.osm_base).filter(|_| gzipped).with_context(remedy)?;

    let stage = Stage::open(stage)?;
    let mut batch = stage.batch("onramp")?;
    let bucket = Bucket::around(&stage, folder);
    let (ledger, status) = (stage.onramp_ledger(), bucket.path(&Entry::OnrampStatus));
    let path = |id| bucket.path(&Entry::Onramp(id));
    let announced = numbers(&status)?.first().copied();
    let free = match (&numbers(&ledger)?[..], announced) {
        (&[last, first, id], _) if first <= id && last == sequence => Some(first),
        (&[last, first, id], _) if first <= id && last > sequence => return Ok(()),
        (&[_, first, id], _) if first <= id => Some(id + 1),
        (_, Some(id)) if sequence_of(&path(id)) >= Some(sequence) => return Ok(()),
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
    batch.write(ledger, format!("{sequence} {free} {id}\n").as_bytes())?;
    batch.then();

    if id - free > max_gap {
        note!("minutes {free} to {} get no files: the gap is past the limit of {max_gap}", id - 1);
    } else {
        for skipped in free..id {
            let end = Time::from_unix(FIRST_MINUTE_START + 60 * (skipped as i64 + 1));
            let meta = Meta { osm_base: Some(end), ..meta.clone() };
            Writer::new(Output::create(&batch.draft(path(skipped)), true)?, &meta).finish()?;
        }
    }
    let draft = batch.draft(path(id));
    fs::copy(adiff, &draft).at(&draft)?;
    stage.withdrawn()?.hide_in_draft(&draft)?;
    batch.then();
    if announced < Some(id) {
        batch.write(status, id.to_string().as_bytes())?;
    }
    stage.commit(&mut batch, |_| {})
}

fn last_finished_minute(time: Time) -> u64 {
    ((time.unix() - FIRST_MINUTE_START) / 60 - 1).max(0) as u64
}

fn numbers(path: &Path) -> Result<Vec<u64>> {
    let text = if path.exists() { read_text(path, MAX_STATE_BYTES)? } else { String::new() };
    Ok(text.split_whitespace().map_while(|word| word.parse().ok()).collect())
}

/// The sequence behind a published file, if that is still here.
fn sequence_of(adiff: &Path) -> Option<u64> {
    let mut reader = Reader::new(Input::open(adiff).ok()?);
    reader.next(Verbatim::Always).ok()?;
    reader.meta().replication_id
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
