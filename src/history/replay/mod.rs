//! Cuts a full-history file into a base snapshot and a replication feed.
//!
//! The history is sorted by element, so the base can be written as it is read. The later versions
//! go through an external sort by time, and memory stays within the budget at any size.

mod lists;
mod range;
mod writer;

use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Result, ensure};

use self::writer::FeedWriter;
use super::era::Era;
use crate::base::format::header::Header;
use crate::base::format::osm_file::OsmFile;
use crate::base::format::pbf;
use crate::base::format::state::State;
use crate::base::model::{Body, Time, moments};
use crate::base::sys::args::Args;
use crate::base::sys::input::Input;
use crate::base::sys::output::Output;
use crate::base::sys::publish::{self, Batch};

pub(crate) const BASE_SEQUENCE: u64 = 1;

/// How to cut.
#[derive(Clone, Debug)]
pub struct Options {
    /// The feed ends before this time.
    pub to: Option<Time>,
    /// Files end on multiples of this many seconds.
    pub interval_seconds: NonZeroU32,
    /// Intervals are joined until a file has this many edits.
    pub min_edits: u64,
    /// List the changesets that begin in the range, and go on until all of them have ended.
    pub whole_changesets: bool,
    /// The memory for sorting, in MiB.
    pub memory_mib: u32,
}

impl Options {
    /// `min_edits` holds unless `--edits` is given.
    pub fn from_args(args: &mut Args, min_edits: u64) -> Result<Options> {
        const MINUTE: NonZeroU32 = NonZeroU32::new(60).unwrap();
        Ok(Options {
            to: args.value("--to")?,
            interval_seconds: args.value("--interval")?.unwrap_or(MINUTE),
            min_edits: args.value("--edits")?.unwrap_or(min_edits),
            whole_changesets: args.flag("--whole-changesets"),
            memory_mib: args.value("--memory")?.unwrap_or(256),
        })
    }
}

/// Makes `folder`, with the map before `from` as `base.osm.pbf` and the rest in `replication/`.
pub fn run(history: &Path, folder: &Path, from: Time, options: &Options) -> Result<()> {
    ensure!(
        options.to.is_none_or(|to| from < to),
        "the range ends before it begins; give an end that is later than its start"
    );
    let mut batch = Batch::beside(folder)?;
    let is_taken =
        folder.exists() && folder.read_dir().map_or(true, |mut entries| entries.next().is_some());
    ensure!(
        !is_taken,
        "{}: exists already; name a new or empty folder after the history",
        folder.display()
    );
    let draft = batch.draft(folder.to_owned());
    publish::create_folder(&draft)?;
    let memory_bytes = (options.memory_mib.max(1) as usize) << 20;
    let list = || range::list_changesets(history, &draft, from, options.to, memory_bytes);
    let (changesets, last_end) = options.whole_changesets.then(list).transpose()?.unzip();
    let end = last_end.or(options.to);

    let start = State { sequence: BASE_SEQUENCE, timestamp: from };
    let header =
        Header { sequence: Some(start.sequence), timestamp: Some(from), ..Header::default() };
    let mut base = pbf::Writer::new(Output::create(&draft.join("base.osm.pbf"), false)?, &header)?;
    let mut feed = FeedWriter::new(&draft, options.interval_seconds, memory_bytes);
    let file = OsmFile::new(Input::open(history)?)?;
    let mut era = Era::of(file.header());
    file.read_history(|versions| {
        era.see(versions);
        let times: Vec<Time> = moments(versions).map(|(time, _)| time).collect();
        let mut current = None;
        let mut location = None;
        for (mut version, time) in versions.drain(..).zip(times) {
            location = version.location().or(location);
            if time < from {
                current = Some(version).filter(|version| version.visible);
            } else if end.is_none_or(|end| time < end) {
                // As in the planet's feed, a deleted node keeps its last position.
                if let (Body::Node(position), false) = (&mut version.body, version.visible) {
                    *position = location;
                }
                feed.push(time, &version)?;
            }
        }
        current.map_or(Ok(()), |element| base.push(element))
    })?;
    era.check_past(&Input::name_of(history), from)?;
    base.finish()?;
    feed.finish(start, options.min_edits, changesets.as_ref())?;
    batch.commit()
}
