//! Another's bucket of adiffs, on a web server or in a folder. We are its guest.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use ureq::http::header;

use super::Access;
use super::transport::Transport;
use crate::model::Time;
use crate::sys::input::{Input, text_of};
use crate::sys::{AtPath, if_present};

/// A larger adiff is listed as not to be had.
const MAX_BYTES: u64 = 1 << 30;
const MAX_TEXT_BYTES: u64 = 64 << 20;

pub struct Published(Transport);

pub enum Answer {
    /// With the header that asks for it again only if it has changed. Its name is empty if there is none.
    File(Box<Input>, (String, String)),
    Unchanged,
    Missing,
}

impl Published {
    pub fn new(location: &str, access: &Access) -> Result<Published> {
        let location = location.trim_end_matches('/').trim_end_matches("/changesets");
        Ok(Published(Transport::new(location, access)?.for_guest()))
    }

    /// If the server has asked for a longer pause than a run waits.
    pub fn quiet_until(&self) -> Option<Time> {
        self.0.long_pause().map(|pause| Time::now().plus(pause.as_secs() as i64))
    }

    /// Empty if it is not there.
    pub fn text(&self, name: &str) -> Result<String> {
        let read = |file| text_of(Input::new(self.0.locate(name), file)?, MAX_TEXT_BYTES);
        Ok(self.0.fetch(name, false, MAX_TEXT_BYTES, read)?.unwrap_or_default())
    }

    pub fn get(&self, name: &str, condition: Option<&(String, String)>) -> Result<Answer> {
        let place = self.0.locate(name);
        let found = |file: File, condition| {
            Ok(Answer::File(Box::new(Input::new(&place, file)?), condition))
        };
        if !self.0.is_remote() {
            let Some(file) = if_present(File::open(&place)).at(Path::new(&place))? else {
                return Ok(Answer::Missing);
            };
            let metadata = file.metadata().at(Path::new(&place))?;
            let current = (
                String::new(),
                format!("{} {}.{}", metadata.len(), metadata.mtime(), metadata.mtime_nsec()),
            );
            return if condition == Some(&current) {
                Ok(Answer::Unchanged)
            } else {
                found(file, current)
            };
        }
        let headers = Vec::from_iter(
            condition.and_then(|(name, value)| Some((name.parse().ok()?, value.clone()))),
        );
        let answer = self.0.retry(name, false, || {
            let response = self.0.request(name, &headers)?;
            if response.status() == 304 {
                return Ok(None);
            }
            let pairs = [
                (header::ETAG, header::IF_NONE_MATCH),
                (header::LAST_MODIFIED, header::IF_MODIFIED_SINCE),
            ];
            let condition = pairs.into_iter().find_map(|(theirs, ours)| {
                Some((ours.to_string(), response.headers().get(theirs)?.to_str().ok()?.to_owned()))
            });
            Ok(Some((self.0.save(name, response, MAX_BYTES)?, condition.unwrap_or_default())))
        })?;
        match answer {
            Some(Some((file, condition))) => found(file, condition),
            Some(None) => Ok(Answer::Unchanged),
            None => Ok(Answer::Missing),
        }
    }
}
