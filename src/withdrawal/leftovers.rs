//! What a withdrawal could not clean, and may still show the data.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Error, Result, bail};

use crate::base::sys::log::note;

/// The cause of each.
#[derive(Default)]
pub struct Leftovers(BTreeSet<String>);

impl Leftovers {
    pub fn add(&mut self, error: Error) {
        self.0.insert(format!("{error:#}"));
    }

    /// Adds the failure of a step that must not hold up the others.
    pub fn add_failure(&mut self, step: Result<()>) {
        step.unwrap_or_else(|error| self.add(error));
    }

    /// Of files in `folder`, which are copies of those at `origin`.
    pub fn moved(self, folder: &Path, origin: &str) -> Leftovers {
        Leftovers(
            self.0.iter().map(|cause| cause.replace(&*folder.to_string_lossy(), origin)).collect(),
        )
    }

    pub fn extend(&mut self, more: Leftovers) {
        self.0.extend(more.0);
    }

    pub fn warn(self) {
        self.0
            .iter()
            .for_each(|cause| note!("warning: this may still show withdrawn data: {cause}"));
    }

    pub fn fail(mut self, remedy: &str) -> Result<()> {
        let Some(last) = self.0.pop_last() else { return Ok(()) };
        self.warn();
        bail!(
            "all else is withdrawn, but this may still show the data, so {remedy} once it is mended: {last}"
        )
    }
}
