//! Reads a replication feed.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::model::Time;
use crate::store::feed::Feed;
pub use crate::store::feed::{Access, Patience, download_snapshot};
use crate::sys::AtPath;
use crate::sys::output::{BLOCK_BYTES, Output, print};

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
        let mut output = Output::stdout(false)?;
        for next in
            sequence + 1..=newest.sequence.min(sequence.saturating_add(limit.unwrap_or(u64::MAX)))
        {
            let state = if next == newest.sequence { newest } else { feed.state(next)? };
            output.write(
                format!("{next} {} {}\n", state.timestamp, feed.change_url(next)).as_bytes(),
            )?;
        }
        output.finish(&[])
    }

    /// Prints the last sequence stamped more than `overlap_seconds` before `time`.
    pub fn last_before(&self, time: Time, overlap_seconds: u32) -> Result<()> {
        print(format!("{}\n", self.0.last_before(time, overlap_seconds)?))
    }
}

/// [`Fetcher::change`] for a feed that needs only its address.
pub fn change(location: &str, patience: Patience, sequence: u64, announced: bool) -> Result<()> {
    Fetcher::new(location, &patience.into())?.change(sequence, announced)
}

/// [`Fetcher::list_after`] for a feed that needs only its address.
pub fn list_after(
    location: &str,
    patience: Patience,
    sequence: u64,
    stamped: Option<Time>,
    limit: Option<u64>,
) -> Result<()> {
    Fetcher::new(location, &patience.into())?.list_after(sequence, stamped, limit)
}

/// [`Fetcher::last_before`] for a feed that needs only its address.
pub fn last_before(
    location: &str,
    patience: Patience,
    time: Time,
    overlap_seconds: u32,
) -> Result<()> {
    Fetcher::new(location, &patience.into())?.last_before(time, overlap_seconds)
}
