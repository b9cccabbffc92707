//! Reads a replication feed.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::format::state::State;
use crate::model::Time;
pub use crate::store::feed::{Access, Patience, download_snapshot};
use crate::store::feed::{CONNECTIONS, Feed};
use crate::sys::AtPath;
use crate::sys::output::{BLOCK_BYTES, Output, print};
use crate::sys::parallel::map_in_order_with;

const MOST_WAITING_FILES: usize = 12;
const MOST_WAITING_BYTES: u64 = 100 << 20;
const LISTING_CONNECTIONS: usize = 4;

/// A feed to ask.
pub struct Fetcher(Feed);

impl Fetcher {
    /// `location` is the http(s) URL or the folder that holds `state.txt`.
    pub fn new(location: &str, access: &Access) -> Result<Fetcher> {
        Feed::new(location, access).map(Fetcher)
    }

    /// Writes one change file to stdout, as the feed stores it, once it is known to be whole.
    /// `announced` says that the caller has seen the top `state.txt` name this sequence.
    pub fn change(&self, sequence: u64, announced: bool) -> Result<()> {
        let url = self.0.change_url(sequence);
        if !announced {
            let newest = self.0.newest()?.sequence;
            ensure!(
                sequence <= newest,
                "{url}: sequence {sequence} is not published yet, the newest is {newest}; try again later"
            );
        }
        let mut file = BufReader::with_capacity(BLOCK_BYTES, self.0.change(sequence)?);
        let mut output = Output::stdout(false)?;
        while let block @ [_, ..] = file.fill_buf().at(Path::new(&url))? {
            output.write(block)?;
            let count = block.len();
            file.consume(count);
        }
        output.finish(&[])
    }

    /// Prints `SEQUENCE TIMESTAMP URL` for each file after `sequence`, at most `limit` of them.
    /// Lines printed before an error are good. With `stamped`, a feed that does not fit is refused.
    pub fn list_after(
        &self,
        sequence: u64,
        stamped: Option<Time>,
        limit: Option<u64>,
    ) -> Result<()> {
        let (feed, newest) = (&self.0, self.0.newest()?);
        feed.check_fit(newest, sequence, stamped)?;
        let last = newest.sequence.min(sequence.saturating_add(limit.unwrap_or(u64::MAX)));
        let state =
            |_: &mut (), next| if next == newest.sequence { Ok(newest) } else { feed.state(next) };
        map_in_order_with(
            vec![(); LISTING_CONNECTIONS],
            (sequence + 1..=last).map(Ok),
            state,
            |state| {
                print(format!(
                    "{} {} {}\n",
                    state.sequence,
                    state.timestamp,
                    feed.change_url(state.sequence)
                ))
            },
        )
    }

    /// Downloads those files to `folder/<sequence>.osc.gz`, several at once, and prints
    /// `SEQUENCE TIMESTAMP LATER URL` for each in order, where LATER counts the files after it.
    /// It stays only so far ahead of a reader that removes or empties each file when it is done.
    pub fn download_after(
        &self,
        sequence: u64,
        limit: Option<u64>,
        folder: &Path,
        checked: bool,
    ) -> Result<()> {
        let (feed, newest) = (&self.0, self.0.newest()?);
        feed.check_fit(newest, sequence, None)?;
        let path = |number: u64| folder.join(format!("{number}.osc.gz"));
        let size = |number: u64| path(number).metadata().map_or(0, |file| file.len());
        let (parent, printed) = (rustix::process::getppid(), AtomicU64::new(sequence));
        let download = |_: &mut (), number: u64| {
            let is_far_ahead = || {
                let waiting = (sequence + 1..=printed.load(Relaxed))
                    .rev()
                    .map(size)
                    .take_while(|size| *size > 0);
                let (count, bytes) =
                    waiting.fold((0, 0), |(count, bytes), size| (count + 1, bytes + size));
                count > MOST_WAITING_FILES || count > 1 && bytes > MOST_WAITING_BYTES
            };
            while is_far_ahead() && rustix::process::getppid() == parent {
                std::thread::sleep(Duration::from_millis(10));
            }
            let state = if number == newest.sequence { newest } else { feed.state(number)? };
            let mut file =
                if checked { feed.change(number)? } else { feed.unchecked_change(number)? };
            File::create(path(number))
                .and_then(|mut copy| std::io::copy(&mut file, &mut copy))
                .at(&path(number))?;
            Ok(state)
        };
        let last = newest.sequence.min(sequence.saturating_add(limit.unwrap_or(u64::MAX)));
        // Checking a file from a folder takes a core, which the pipeline needs more.
        let workers = vec![(); if feed.is_remote() { CONNECTIONS } else { 1 }];
        map_in_order_with(
            workers,
            (sequence + 1..=last).map(Ok),
            download,
            |State { sequence, timestamp }| {
                printed.store(sequence, Relaxed);
                print(format!(
                    "{sequence} {timestamp} {} {}\n",
                    newest.sequence - sequence,
                    feed.change_url(sequence)
                ))
            },
        )
    }

    /// Prints the last sequence stamped more than `overlap_seconds` before `time`.
    pub fn last_before(&self, time: Time, overlap_seconds: u32) -> Result<()> {
        print(format!("{}\n", self.0.last_before(time, overlap_seconds)?))
    }
}
