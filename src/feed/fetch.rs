//! Reads a replication feed.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Result, ensure};

use super::Feed;
pub use super::{Access, download_snapshot};
use crate::base::model::Time;
use crate::base::sys::AtPath;
use crate::base::sys::output::{BLOCK_BYTES, Output, print};
use crate::base::sys::parallel::map_in_order_with;

const LISTING_CONNECTIONS: usize = 4;

/// A feed to ask.
pub struct Fetcher(Feed);

impl Fetcher {
    /// `location` is the http(s) URL or the folder that holds `state.txt`.
    pub fn new(location: &str, access: &Access) -> Result<Fetcher> {
        Feed::new(location, access).map(Fetcher)
    }

    /// Writes one change file to stdout, as the feed stores it, once it is known to be whole.
    pub fn change(&self, sequence: u64) -> Result<()> {
        let url = self.0.change_url(sequence);
        let newest = self.0.newest()?.sequence;
        ensure!(
            sequence <= newest,
            "{url}: sequence {sequence} is not published yet, the newest is {newest}; try again later"
        );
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
        let feed = &self.0;
        let newest = self.0.newest()?;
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

    /// Prints the last sequence stamped more than `overlap_seconds` before `time`.
    pub fn last_before(&self, time: Time, overlap_seconds: u32) -> Result<()> {
        print(format!("{}\n", self.0.last_before(time, overlap_seconds)?))
    }
}
