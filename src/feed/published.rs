//! Another's bucket of adiffs, on a web server or in a folder. We are its guest.

use anyhow::Result;

use super::transport::Transport;
use super::{Access, Download, Reply, Validator};
use crate::base::model::Time;
use crate::base::sys::input::text_of;

/// A larger adiff is listed as not to be had.
const MAX_BYTES: u64 = 1 << 30;
const MAX_TEXT_BYTES: u64 = 64 << 20;

pub struct Published(Transport);

impl Published {
    pub fn new(location: &str, access: &Access) -> Result<Published> {
        let location = location.trim_end_matches('/').trim_end_matches("/changesets");
        Ok(Published(Transport::new(location, access)?.for_guest()))
    }

    /// Without any login, and the same from any folder.
    pub fn address(&self) -> String {
        self.0.address()
    }

    /// If the server has asked for a longer pause than a run waits.
    pub fn quiet_until(&self) -> Option<Time> {
        self.0.long_pause().map(|pause| Time::now().plus(pause.as_secs() as i64))
    }

    /// None for a web server, and for a folder without `changesets`.
    pub fn lists_any_adiff(&self) -> Option<bool> {
        let folder = (!self.0.is_remote()).then(|| self.0.locate("changesets"))?;
        Some(std::fs::read_dir(folder).ok()?.next().is_some())
    }

    pub fn text(&self, name: &str, known: Option<&Validator>) -> Reply<String> {
        self.0.get(name, known, MAX_TEXT_BYTES).read(|file| text_of(file.open()?, MAX_TEXT_BYTES))
    }

    pub fn adiff(&self, name: &str, known: Option<&Validator>) -> Reply<Download> {
        self.0.get(name, known, MAX_BYTES)
    }
}
