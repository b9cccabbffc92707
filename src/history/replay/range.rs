//! Finds the changesets that begin in a range of time, by a first pass over the history.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::base::format::number::push_integer;
use crate::base::format::osm_file::OsmFile;
use crate::base::model::{Time, moments};
use crate::base::sys::bitmap::Bitmap;
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;
use crate::base::sys::sort::Sorter;

const DAY_SECONDS: u64 = 86_400;

/// Returns their ids and a time by which all of them have ended. Into `folder` go `changesets.txt`,
/// `open.txt` with those that may go on after the history ends, `longest-days.txt`, and
/// `mappers.txt` with the uid, id and start of all the history's changesets.
pub fn list_changesets(
    history: &Path,
    folder: &Path,
    from: Time,
    to: Option<Time>,
    memory_bytes: usize,
) -> Result<(Bitmap, Time)> {
    let input = Input::open(history)?;
    ensure!(
        input.stored_size().is_some(),
        "{}: the history is read twice; give a file, not a pipe",
        input.name()
    );
    let mut edits = Sorter::new(folder, memory_bytes);
    let mut previous = None;
    let file = OsmFile::new(input)?;
    let mut mappers = Sorter::new(folder, memory_bytes / 4);
    let mut history_end = Time::UNKNOWN;
    let now = Time::now();
    file.read_history(|versions| {
        for (version, (time, _)) in versions.iter().zip(moments(versions)) {
            history_end = history_end.max(if time <= now { time } else { Time::UNKNOWN });
            let edit = (u64::from(version.author.changeset), time.unix() as u64);
            if edit.0 != 0 && previous.replace(edit) != Some(edit) {
                edits.push(edit)?;
                mappers.push((edit.0 << 32 | u64::from(version.author.uid), edit.1))?;
            }
        }
        Ok(())
    })?;
    ensure!(
        edits.count() > 0,
        "{}: no version has a changeset id, as in Geofabrik's public files; get a history with them",
        history.display()
    );

    write_mappers(mappers, &folder.join("mappers.txt"))?;
    let mut ids = Bitmap::default();
    let mut longest_seconds = 0;
    let mut end = from;
    let mut first = (0, 0);
    let mut open = Bitmap::default();
    edits.drain(|(changeset, seconds)| {
        if changeset != first.0 {
            first = (changeset, seconds);
        }
        let began = Time::from_unix(first.1 as i64);
        if from <= began && to.is_none_or(|to| began < to) {
            ids.insert(changeset);
            // An extract lacks the edits elsewhere that keep a changeset from its idle hour.
            if seconds + DAY_SECONDS > history_end.unix() as u64 {
                open.insert(changeset);
            }
            longest_seconds = longest_seconds.max(seconds - first.1);
            end = end.max(Time::from_unix(seconds as i64).plus(1));
        }
        Ok(())
    })?;
    let days = longest_seconds.div_ceil(DAY_SECONDS);
    let comment = format!("# days that the longest stayed open: {days}\n");
    write_numbers(&folder.join("changesets.txt"), &comment, ids.iter())?;
    write_numbers(&folder.join("longest-days.txt"), "", [days].into_iter())?;
    write_numbers(&folder.join("open.txt"), "", open.iter())?;
    Ok((ids, end))
}

/// `edits` has each one's changeset above its uid, and its time.
fn write_mappers(edits: Sorter<(u64, u64)>, path: &Path) -> Result<()> {
    let mut output = Output::create(path, false)?;
    let mut buffer = Vec::new();
    let mut last = 0;
    edits.drain(|(ids, seconds)| {
        if std::mem::replace(&mut last, ids) != ids && ids as u32 != 0 {
            buffer.extend(format!("{} {} {seconds}\n", ids as u32, ids >> 32).bytes());
        }
        output.drain_if_full(&mut buffer)
    })?;
    output.finish(&buffer)
}

pub fn write_numbers(path: &Path, head: &str, numbers: impl Iterator<Item = u64>) -> Result<()> {
    let mut output = Output::create(path, false)?;
    let mut buffer = Vec::from(head);
    for number in numbers {
        push_integer(&mut buffer, number);
        buffer.push(b'\n');
        output.drain_if_full(&mut buffer)?;
    }
    output.finish(&buffer)
}
