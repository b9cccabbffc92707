//! Publishes adiffs in Onramp's layout, named by Overpass minute.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::format::adiff::{Meta, Reader, Verbatim, Writer};
use crate::format::state::{MAX_STATE_BYTES, sequence_path};
use crate::model::Time;
use crate::store::stage::Stage;
use crate::sys::AtPath;
use crate::sys::input::{Input, read_text};
use crate::sys::log::note;
use crate::sys::output::Output;
use crate::sys::publish::Batch;

/// When Overpass's minute 0 began, in Unix time.
const FIRST_MINUTE_START: i64 = 1_347_432_900;

/// Publishes the gzipped `adiff` in `folder`, after empty files for up to `max_gap` skipped
/// minutes, and then `status.txt`. Doing it again for the same sequence writes the same files.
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

    let stage = Stage::new(stage);
    let mut batch = Batch::new(stage.scratch("onramp"))?;
    let (ledger, status) = (stage.onramp_ledger(), folder.join("status.txt"));
    let free = first_free_id(&ledger, &status, sequence)?;
    let id = last_finished_minute(timestamp).max(free.unwrap_or(0));
    let free = free.unwrap_or(id);
    batch.write(ledger, format!("{sequence} {free} {id}\n").as_bytes())?;
    batch.commit()?;

    let path = |id| folder.join(sequence_path(id, ".xml.gz"));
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
    batch.commit()?;
    batch.write(status, id.to_string().as_bytes())?;
    batch.commit()
}

fn last_finished_minute(time: Time) -> u64 {
    ((time.unix() - FIRST_MINUTE_START) / 60 - 1).max(0) as u64
}

/// The ledger holds the last sequence, and the first and last id that it was given. It outlives
/// `status.txt`, which leaves with the upload.
fn first_free_id(ledger: &Path, status: &Path, sequence: u64) -> Result<Option<u64>> {
    let Some(path) = [ledger, status].into_iter().find(|path| path.exists()) else {
        return Ok(None);
    };
    let text = read_text(path, MAX_STATE_BYTES)?;
    let numbers: Vec<u64> = text.split_whitespace().map_while(|word| word.parse().ok()).collect();
    ensure!(
        matches!(numbers.len(), 1 | 3),
        "{}: {text:.40?} is no id; write the last published id there",
        path.display()
    );
    Ok(match numbers[..] {
        [same, first, _] if same == sequence => Some(first),
        _ => numbers.last().map(|last| last + 1),
    })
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
