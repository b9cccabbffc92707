//! A replication feed, on a web server or in a folder.

mod search;
mod transport;

use std::fs::File;
use std::io::{Read, Seek};

use anyhow::{Result, anyhow, bail, ensure};

pub use transport::Patience;
use transport::Transport;

use crate::format::osm_xml::scan_change;
use crate::format::state::{MAX_STATE_BYTES, State, sequence_path};
use crate::sys::input::Input;

/// More than a change file at the reader's limit could be.
const MAX_DOWNLOAD_BYTES: u64 = 8 << 30;

pub struct Feed(Transport);

impl Feed {
    /// `location` is the http(s) URL or the folder that holds `state.txt`.
    pub fn new(location: &str, patience: Patience) -> Feed {
        Feed(Transport::new(location, patience))
    }

    /// The top `state.txt`, the only promise that a feed makes.
    pub fn newest(&self) -> Result<State> {
        self.read_state("state.txt", None, true)?.ok_or_else(|| {
            anyhow!(
                "{}: not found; give the folder or URL that holds state.txt",
                self.0.locate("state.txt")
            )
        })
    }

    /// The state of a sequence that the feed may have dropped.
    pub fn state_if_kept(&self, sequence: u64) -> Result<Option<State>> {
        self.read_state(&sequence_path(sequence, ".state.txt"), Some(sequence), false)
    }

    /// The state of a sequence that the feed has announced.
    pub fn state(&self, sequence: u64) -> Result<State> {
        let name = sequence_path(sequence, ".state.txt");
        self.read_state(&name, Some(sequence), true)?.ok_or_else(|| self.missing(sequence, &name))
    }

    pub fn change_url(&self, sequence: u64) -> String {
        self.0.locate(&sequence_path(sequence, ".osc.gz"))
    }

    /// An announced change file as the feed stores it, read to its end and found whole.
    pub fn change(&self, sequence: u64) -> Result<File> {
        let name = sequence_path(sequence, ".osc.gz");
        let file = self.0.fetch(&name, true, MAX_DOWNLOAD_BYTES, |mut file| {
            scan_change(Input::new(self.0.locate(&name), file.try_clone()?)?, drop)?;
            file.rewind()?;
            Ok(file)
        })?;
        file.ok_or_else(|| self.missing(sequence, &name))
    }

    fn keeps_change(&self, sequence: u64) -> Result<bool> {
        let name = sequence_path(sequence, ".osc.gz");
        Ok(self.0.fetch(&name, false, MAX_DOWNLOAD_BYTES, Ok)?.is_some())
    }

    fn read_state(
        &self,
        name: &str,
        sequence: Option<u64>,
        announced: bool,
    ) -> Result<Option<State>> {
        self.0.fetch(name, announced, MAX_STATE_BYTES, |file| {
            let mut bytes = Vec::new();
            file.take(MAX_STATE_BYTES).read_to_end(&mut bytes)?;
            let checked = State::parse(&String::from_utf8_lossy(&bytes)).and_then(|state| {
                let wanted = sequence.unwrap_or(state.sequence);
                ensure!(
                    state.sequence == wanted,
                    "it names sequence {}, not {wanted}",
                    state.sequence
                );
                Ok(state)
            });
            checked.or_else(|error| {
                bail!(
                    "{}: {error:#}; check the feed's address, or try again later",
                    self.0.locate(name)
                )
            })
        })
    }

    /// Servers drop their oldest files, so a gap is taken for that when the one before is gone too.
    fn missing(&self, sequence: u64, name: &str) -> anyhow::Error {
        let place = self.0.locate(name);
        if matches!(self.state_if_kept(sequence.saturating_sub(1)), Ok(None)) {
            anyhow!(
                "{place}: not found (404): the feed no longer keeps sequence {sequence}; \
                 import a newer snapshot"
            )
        } else {
            anyhow!(
                "{place}: not found (404), though the feed announced sequence {sequence}; try again \
                 later, and if the feed no longer keeps it, import a newer snapshot"
            )
        }
    }
}
