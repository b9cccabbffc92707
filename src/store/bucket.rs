//! The `bucket-data` folder: what is published, or waits for the upload.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::format::state::State;
use crate::sys::publish::{Batch, parent};

pub struct Bucket(PathBuf);

/// The two kinds of file that come one to a sequence, each with a `state.txt` for its newest.
#[derive(Clone, Copy)]
pub enum Series {
    Adiffs,
    Index,
}

impl Bucket {
    pub fn of_work(work: &Path) -> Bucket {
        Bucket(work.join("bucket-data"))
    }

    /// The bucket that holds the folder `changesets`.
    pub fn around(changesets: &Path) -> Bucket {
        Bucket(parent(changesets).to_owned())
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, series: Series, sequence: u64) -> PathBuf {
        self.0.join(match series {
            Series::Adiffs => format!("replication/minute/{sequence}.adiff"),
            Series::Index => format!("index/{sequence}.txt"),
        })
    }

    pub fn summary(&self, changeset: u32) -> PathBuf {
        self.0.join(format!("summaries/{changeset}.json"))
    }

    /// A file of the review site.
    pub fn page(&self, name: &str) -> PathBuf {
        self.0.join("review").join(name)
    }

    fn state_path(&self, series: Series) -> PathBuf {
        self.path(series, 0).with_file_name("state.txt")
    }

    /// None also once the file has left with an upload.
    pub fn state(&self, series: Series) -> Result<Option<State>> {
        State::read(&self.state_path(series))
    }

    /// A state file never goes backwards.
    pub fn advance(&self, batch: &mut Batch, series: Series, state: State) -> Result<()> {
        if self.state(series)?.is_some_and(|known| known.sequence >= state.sequence) {
            return Ok(());
        }
        batch.write(self.state_path(series), state.to_text().as_bytes())
    }
}
