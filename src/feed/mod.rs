//! A replication feed, on a web server or in a folder.

mod asking;
pub mod changesets;
pub mod fetch;
mod http;
mod published;
mod reply;
mod search;
mod snapshot;
mod transport;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::PathBuf;

use anyhow::{Error, Result, anyhow, ensure};

pub use asking::{Replies, ask_each};
pub use http::{host_of, is_web};
pub use published::Published;
pub use reply::{Download, Reply, Validator};
pub use snapshot::download as download_snapshot;
use transport::Transport;
pub use transport::{Outage, Patience};

use crate::base::format::osm_xml::scan_change;
use crate::base::format::state::{MAX_STATE_BYTES, State, sequence_path};
use crate::base::model::{Element, Time};
use crate::base::sys::AtPath;
use crate::base::sys::args::Args;
use crate::base::sys::input::Input;

/// The most files that are asked for at once.
pub const CONNECTIONS: usize = 6;
/// More than a change file at the reader's limit could be.
const MAX_DOWNLOAD_BYTES: u64 = 8 << 30;

/// How to reach a feed.
#[derive(Clone, Default)]
pub struct Access {
    /// How long to bear with a web server.
    pub patience: Patience,
    /// Each `Name: value`, or `@FILE` with one such to a line. They go to the feed's host alone.
    pub headers: Vec<String>,
    /// A folder whose `<sequence>.osc.gz`, `<sequence>.osc` and `<sequence>.state.txt` stand in
    /// for the feed's.
    pub mended: Option<PathBuf>,
}

impl Access {
    /// Takes the options of every tool that reads a feed.
    pub fn from_args(args: &mut Args) -> Result<Access> {
        let usual = Patience::default();
        let timeout = args.value("--timeout")?;
        let patience = Patience {
            retries: args.value("--retries")?.unwrap_or(usual.retries),
            timeout_seconds: timeout.map_or(usual.timeout_seconds, std::num::NonZeroU32::get),
        };
        Ok(Access { patience, headers: args.values("--header")?, mended: args.value("--mended")? })
    }
}

/// How a feed names and writes its files.
struct Dialect {
    top_state: &'static str,
    suffix: &'static str,
    parse_state: fn(&str) -> Result<State>,
    /// By how much a state file may seem ahead of its name: osm-seed writes the file's own number
    /// where the planet writes one less.
    slack: u64,
}

const EDITS: Dialect =
    Dialect { top_state: "state.txt", suffix: ".osc.gz", parse_state: State::parse, slack: 0 };
const CHANGESETS: Dialect = Dialect {
    top_state: "state.yaml",
    suffix: ".osm.gz",
    parse_state: State::parse_yaml,
    slack: 1,
};

pub struct Feed {
    dialect: Dialect,
    transport: Transport,
    mended: Option<PathBuf>,
}

impl Feed {
    /// `location` is the http(s) URL or the folder that holds `state.txt`.
    pub fn new(location: &str, access: &Access) -> Result<Feed> {
        Ok(Feed {
            dialect: EDITS,
            transport: Transport::new(location, access)?,
            mended: access.mended.clone(),
        })
    }

    /// The feed of the changesets' own tags.
    pub fn of_changesets(location: &str, access: &Access) -> Result<Feed> {
        Ok(Feed { dialect: CHANGESETS, ..Feed::new(location, access)? })
    }

    /// A file that may not be there, unchecked.
    pub fn download(&self, sequence: u64, known: Option<&Validator>) -> Reply<Download> {
        self.transport.get(&sequence_path(sequence, self.dialect.suffix), known, MAX_DOWNLOAD_BYTES)
    }

    /// The top `state.txt`, the only promise that a feed makes.
    pub fn newest(&self) -> Result<State> {
        let name = self.dialect.top_state;
        self.read_state(name, None, true)?.ok_or_else(|| {
            anyhow!(
                "{}: not found; give the folder or URL that holds {name}",
                self.transport.locate(name)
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

    /// Without any login, and the same from any folder.
    pub fn address(&self) -> String {
        self.transport.address()
    }

    pub fn change_url(&self, sequence: u64) -> String {
        self.transport.locate(&sequence_path(sequence, self.dialect.suffix))
    }

    /// An announced change file as the feed stores it, read to its end and found whole.
    pub fn change(&self, sequence: u64) -> Result<File> {
        self.change_and_changesets(sequence).map(|(file, _)| file)
    }

    pub fn change_and_changesets(&self, sequence: u64) -> Result<(File, BTreeSet<u32>)> {
        let add =
            |ids: &mut BTreeSet<u32>, version: Element| _ = ids.insert(version.author.changeset);
        let name = sequence_path(sequence, ".osc.gz");
        self.scan(sequence, true, add)?.ok_or_else(|| self.missing(sequence, &name))
    }

    /// As `change`, for a feed that we have written ourselves.
    pub fn unchecked_change(&self, sequence: u64) -> Result<File> {
        let name = sequence_path(sequence, ".osc.gz");
        self.transport
            .fetch(&name, true, MAX_DOWNLOAD_BYTES, Ok)?
            .ok_or_else(|| self.missing(sequence, &name))
    }

    pub fn is_remote(&self) -> bool {
        self.transport.is_remote()
    }

    /// The changesets with an edit in a file, stamped no later than `until`; 0 for those unnamed.
    pub fn changesets_if_kept(
        &self,
        sequence: u64,
        until: Option<Time>,
    ) -> Result<Option<BTreeSet<u32>>> {
        let scanned = self.scan(sequence, false, |ids: &mut BTreeSet<u32>, version| {
            if until.is_none_or(|until| version.author.timestamp <= until) {
                ids.insert(version.author.changeset);
            }
        })?;
        Ok(scanned.map(|(_, ids)| ids))
    }

    fn scan<T: Default>(
        &self,
        sequence: u64,
        announced: bool,
        add: impl Fn(&mut T, Element),
    ) -> Result<Option<(File, T)>> {
        let read = |place: String, mut file: File| {
            let mut sum = T::default();
            scan_change(Input::new(place, file.try_clone()?)?, |version| add(&mut sum, version))?;
            file.rewind()?;
            anyhow::Ok((file, sum))
        };
        if let Some(path) =
            [".osc.gz", ".osc"].iter().find_map(|suffix| self.mended(sequence, suffix))
        {
            return read(path.display().to_string(), File::open(&path).at(&path)?).map(Some);
        }
        let name = sequence_path(sequence, ".osc.gz");
        self.transport.fetch(&name, announced, MAX_DOWNLOAD_BYTES, |file| {
            read(self.transport.locate(&name), file)
                .map_err(|error| self.offer_mending(error, sequence, ".osc.gz"))
        })
    }

    fn mended(&self, sequence: u64, suffix: &str) -> Option<PathBuf> {
        Some(self.mended.as_ref()?.join(format!("{sequence}{suffix}"))).filter(|path| path.exists())
    }

    fn offer_mending(&self, error: Error, sequence: u64, suffix: &str) -> Error {
        let Some(folder) = &self.mended else { return error };
        let path = folder.join(format!("{sequence}{suffix}"));
        anyhow!(
            "{error:#}; if it stays so, put a mended copy at {}, making its folder first",
            path.display()
        )
    }

    fn read_state(
        &self,
        name: &str,
        sequence: Option<u64>,
        announced: bool,
    ) -> Result<Option<State>> {
        if let Some(path) = sequence.and_then(|sequence| self.mended(sequence, ".state.txt")) {
            return State::read(&path);
        }
        self.transport.fetch(name, announced, MAX_STATE_BYTES, |file| {
            let mut bytes = Vec::new();
            file.take(MAX_STATE_BYTES).read_to_end(&mut bytes)?;
            let checked =
                (self.dialect.parse_state)(&String::from_utf8_lossy(&bytes)).and_then(|state| {
                    let wanted = sequence.unwrap_or(state.sequence);
                    ensure!(
                        (wanted..=wanted + self.dialect.slack).contains(&state.sequence),
                        "it names sequence {}, not {wanted}",
                        state.sequence
                    );
                    Ok(State { sequence: wanted, ..state })
                });
            checked.map_err(|error| {
                let error = anyhow!(
                    "{}: {error:#}; check the feed's address, or try again later",
                    self.transport.locate(name)
                );
                match sequence {
                    Some(sequence) => self.offer_mending(error, sequence, ".state.txt"),
                    None => error,
                }
            })
        })
    }

    /// Servers drop their oldest files, so a gap is taken for that when the one before is gone too.
    fn missing(&self, sequence: u64, name: &str) -> anyhow::Error {
        let place = self.transport.locate(name);
        let (folder, option) = match &self.mended {
            Some(folder) => (folder.display().to_string(), ""),
            None => ("DIR".into(), ", and give --mended DIR"),
        };
        let mend = format!(
            "make a folder {folder}, copy what is missing from a mirror to {folder}/{sequence}.osc.gz and \
             {folder}/{sequence}.state.txt{option}"
        );
        if matches!(self.state_if_kept(sequence.saturating_sub(1)), Ok(None)) {
            anyhow!(
                "{place}: not found: the feed no longer keeps sequence {sequence}; remove the \
                 database and import a newer snapshot, or {mend}"
            )
        } else {
            anyhow!(
                "{place}: not found, though the feed announced sequence {sequence}; try again \
                 later, and if it stays so, {mend}"
            )
        }
    }
}
