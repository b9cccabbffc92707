//! Sorts versions into the files of a replication feed.

use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::lists::Lists;
use crate::base::format::osm_xml::{ChangeWriter, Section, push_element};
use crate::base::format::state::{State, sequence_path};
use crate::base::model::{Element, Kind, Time};
use crate::base::sys::AtPath;
use crate::base::sys::bitmap::Bitmap;
use crate::base::sys::meter::Meter;
use crate::base::sys::output::Output;
use crate::base::sys::publish::parent;
use crate::base::sys::sort::Sorter;

/// A version's place in the history, which is a change file's order too, and its XML.
/// The last six bytes of the text are its section, type and changeset.
type Edit = (u64, Vec<u8>);

pub struct FeedWriter {
    folder: PathBuf,
    interval_seconds: u64,
    file_budget_bytes: usize,
    by_time: Sorter<(u64, Edit)>,
    buffer: Vec<u8>,
}

impl FeedWriter {
    pub fn new(folder: &Path, interval_seconds: NonZeroU32, memory_bytes: usize) -> FeedWriter {
        FeedWriter {
            folder: folder.to_owned(),
            interval_seconds: interval_seconds.get().into(),
            file_budget_bytes: memory_bytes / 4,
            by_time: Sorter::new(folder, memory_bytes / 4 * 3),
            buffer: Vec::new(),
        }
    }

    /// Give the versions in the history's order.
    pub fn push(&mut self, time: Time, version: &Element) -> Result<()> {
        self.buffer.clear();
        push_element(&mut self.buffer, 2, version);
        self.buffer.extend([Section::of(version) as u8, version.kind() as u8]);
        self.buffer.extend(version.author.changeset.to_ne_bytes());
        self.by_time.push((time.unix() as u64, (self.by_time.count(), self.buffer.clone())))
    }

    /// The feed begins with an empty file for `state`, the base's. The `listed` changesets get lists.
    pub fn finish(self, mut state: State, min_edits: u64, listed: Option<&Bitmap>) -> Result<()> {
        let FeedWriter { folder, interval_seconds, file_budget_bytes, by_time, .. } = self;
        let feed = folder.join("replication");
        let new_file = || Sorter::new(&folder, file_budget_bytes);
        let mut lists = listed.map(|listed| Lists::new(&feed, listed));
        let mut write = |state: State, file| {
            let changesets = write_file(&feed, state, file)?;
            lists.as_mut().map_or(Ok(()), |lists| lists.add(state.sequence, &changesets))
        };
        write(state, new_file())?;
        let mut progress = Meter::new("writing the feed", Some(by_time.count()));
        let mut file = new_file();
        let mut newest = 0;
        let mut done = 0;
        let mut close = |file: Sorter<Edit>, newest: u64| {
            state =
                State { sequence: state.sequence + 1, timestamp: Time::from_unix(newest as i64) };
            done += file.count();
            progress.set(done);
            write(state, file)
        };
        by_time.drain(|(seconds, version)| {
            if seconds / interval_seconds != newest / interval_seconds
                && file.count() >= min_edits.max(1)
            {
                close(std::mem::replace(&mut file, new_file()), newest)?;
            }
            newest = seconds;
            file.push(version)
        })?;
        if file.count() > 0 {
            close(file, newest)?;
        }
        lists.map_or(Ok(()), Lists::finish)?;
        Output::create(&feed.join("state.txt"), false)?.finish(state.to_text().as_bytes())
    }
}

/// Returns its changesets.
fn write_file(feed: &Path, state: State, versions: Sorter<Edit>) -> Result<Bitmap> {
    let path = |suffix| feed.join(sequence_path(state.sequence, suffix));
    let change = path(".osc.gz");
    fs::create_dir_all(parent(&change)).at(&change)?;
    let mut writer =
        ChangeWriter::new(Output::create(&change, true)?.in_background(), "osh-replay");
    let mut changesets = Bitmap::default();
    versions.drain(|(_, bytes)| {
        let (text, codes) = bytes.split_at(bytes.len() - 6);
        changesets.insert(u32::from_ne_bytes(codes[2..].try_into()?).into());
        writer.text(Section::ALL[usize::from(codes[0])], Kind::ALL[usize::from(codes[1])], text)
    })?;
    writer.finish()?;
    Output::create(&path(".state.txt"), false)?.finish(state.to_text().as_bytes())?;
    Ok(changesets)
}
