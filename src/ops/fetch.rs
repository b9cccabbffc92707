//! Reads a replication feed.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::model::Time;
use crate::store::feed::Feed;
pub use crate::store::feed::Patience;
use crate::sys::AtPath;
use crate::sys::output::{BLOCK_BYTES, Output, print};

/// Writes one change file to stdout, as the feed stores it, once it is known to be whole.
/// `announced` says that the caller has seen the top `state.txt` name this sequence.
pub fn change(location: &str, patience: Patience, sequence: u64, announced: bool) -> Result<()> {
    let feed = Feed::new(location, patience);
    let url = feed.change_url(sequence);
    if !announced {
        let newest = feed.newest()?.sequence;
        ensure!(
            sequence <= newest,
            "{url}: sequence {sequence} is not published yet, the newest is {newest}; try again later"
        );
    }
    let mut file = BufReader::with_capacity(BLOCK_BYTES, feed.change(sequence)?);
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
    location: &str,
    patience: Patience,
    sequence: u64,
    stamped: Option<Time>,
    limit: Option<u64>,
) -> Result<()> {
    let feed = Feed::new(location, patience);
    let newest = feed.newest()?;
    feed.check_fit(newest, sequence, stamped)?;
    let mut output = Output::stdout(false)?;
    for next in
        sequence + 1..=newest.sequence.min(sequence.saturating_add(limit.unwrap_or(u64::MAX)))
    {
        let state = if next == newest.sequence { newest } else { feed.state(next)? };
        output
            .write(format!("{next} {} {}\n", state.timestamp, feed.change_url(next)).as_bytes())?;
    }
    output.finish(&[])
}

/// Prints the last sequence stamped more than `overlap_seconds` before `time`.
pub fn last_before(
    location: &str,
    patience: Patience,
    time: Time,
    overlap_seconds: u32,
) -> Result<()> {
    print(format!("{}\n", Feed::new(location, patience).last_before(time, overlap_seconds)?))
}
