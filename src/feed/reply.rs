//! Gets a file unless it is unchanged, and tells the file's faults from the server's.

use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};
use ureq::Body;
use ureq::http::{Response, StatusCode, header};

use super::transport::{Failure, Transport};
use crate::base::sys::input::Input;
use crate::base::sys::{AtPath, if_present};

pub enum Reply<T> {
    File(T, Option<Validator>),
    Unchanged,
    /// It is damaged or too large.
    Useless(Error, Option<Validator>),
    NotFound,
    /// A server that shuts us out says so, and so does an object store of a missing file.
    Denied(Error),
    /// This says nothing of the file.
    Failed(Error),
}

/// The name and value of the header that asks for a file only if it has changed. For a file in a
/// folder, it has no name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validator(String, String);

/// A file that can be read more than once.
pub struct Download {
    place: String,
    file: File,
    /// The server has packed it, perhaps a second time.
    is_encoded: bool,
}

impl<T> Reply<T> {
    /// A file that `read` refuses is useless.
    pub fn read<U>(self, read: impl FnOnce(T) -> Result<U>) -> Reply<U> {
        let validator =
            if let Reply::File(_, validator) = &self { validator.clone() } else { None };
        self.try_map(read).unwrap_or_else(|error| Reply::Useless(error, validator))
    }

    pub fn try_map<U>(self, work: impl FnOnce(T) -> Result<U>) -> Result<Reply<U>> {
        Ok(match self {
            Reply::File(file, validator) => Reply::File(work(file)?, validator),
            Reply::Unchanged => Reply::Unchanged,
            Reply::Useless(error, validator) => Reply::Useless(error, validator),
            Reply::NotFound => Reply::NotFound,
            Reply::Denied(error) => Reply::Denied(error),
            Reply::Failed(error) => Reply::Failed(error),
        })
    }

    /// Whether only a server that works could have given it.
    pub fn is_good(&self) -> bool {
        matches!(self, Reply::File(..) | Reply::Unchanged)
    }
}

impl Validator {
    fn of(response: &Response<Body>) -> Option<Validator> {
        let headers = response.headers();
        // Without either, a download that was cut short would pass for the file.
        if !headers.contains_key(header::CONTENT_LENGTH)
            && !headers.contains_key(header::TRANSFER_ENCODING)
        {
            return None;
        }
        let pairs = [
            (header::ETAG, header::IF_NONE_MATCH),
            (header::LAST_MODIFIED, header::IF_MODIFIED_SINCE),
        ];
        pairs.into_iter().find_map(|(theirs, ours)| {
            Some(Validator(ours.to_string(), headers.get(theirs)?.to_str().ok()?.to_owned()))
        })
    }

    /// Whether it stands for the bytes, and not for a time. An error page's time would also hide
    /// the older file behind it.
    pub fn is_of_content(&self) -> bool {
        self.0 != header::IF_MODIFIED_SINCE.as_str()
    }
}

impl Download {
    pub fn open(&self) -> Result<Input> {
        let place = Path::new(&self.place);
        let mut file = self.file.try_clone().at(place)?;
        file.rewind().at(place)?;
        let input = Input::new(&self.place, file)?;
        if self.is_encoded { Input::new(&self.place, input) } else { Ok(input) }
    }

    /// None of our files is HTML or JSON.
    fn is_error_page(&self) -> bool {
        let Ok(mut input) = self.open() else { return false };
        let start =
            input.start(1024).map(|start| start[..start.len().min(1024)].to_ascii_lowercase());
        let start = String::from_utf8_lossy(start.as_deref().unwrap_or_default());
        start.contains("<!doctype html") || start.contains("<html") || start.starts_with('{')
    }
}

impl Transport {
    /// `max_bytes` counts them as they are sent.
    pub(super) fn get(
        &self,
        name: &str,
        known: Option<&Validator>,
        max_bytes: u64,
    ) -> Reply<Download> {
        let reply = if self.is_remote() {
            let attempt = || match self.get_once(name, known, max_bytes) {
                Err(Failure::Denied) => {
                    Ok(Reply::Denied(self.refusal(name, StatusCode::FORBIDDEN)))
                }
                other => other,
            };
            self.retry(name, false, attempt).map(|reply| reply.unwrap_or(Reply::NotFound))
        } else {
            self.get_from_folder(name, known, max_bytes)
        };
        reply.unwrap_or_else(Reply::Failed)
    }

    fn get_once(
        &self,
        name: &str,
        known: Option<&Validator>,
        max_bytes: u64,
    ) -> Result<Reply<Download>, Failure> {
        let condition = known.and_then(|Validator(name, value)| Some((name.parse().ok()?, value)));
        // Cloudflare unpacks a stored gzip for a client that does not ask for it.
        let mut headers = vec![(header::ACCEPT_ENCODING, "gzip".to_owned())];
        headers.extend(condition.map(|(name, value)| (name, value.clone())));
        let response = self.request(name, &headers)?;
        let passing = |cause: &str| Failure::Passing(self.trouble(name, cause), Duration::ZERO);
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_MODIFIED if known.is_some() => return Ok(Reply::Unchanged),
            status => return Err(passing(&format!("HTTP {status}"))),
        }
        let validator = Validator::of(&response);
        let is_encoded = response.headers().contains_key(header::CONTENT_ENCODING);
        let file = match self.save(name, response, max_bytes) {
            Err(Failure::TooLarge(error)) => return Ok(Reply::Useless(error, validator)),
            file => file?,
        };
        let download = Download { place: self.locate(name), file, is_encoded };
        if download.is_error_page() {
            return Err(passing("the server sends an error page in its place"));
        }
        Ok(Reply::File(download, validator))
    }

    fn get_from_folder(
        &self,
        name: &str,
        known: Option<&Validator>,
        max_bytes: u64,
    ) -> Result<Reply<Download>> {
        let place = self.locate(name);
        let Some(file) = if_present(File::open(&place)).at(Path::new(&place))? else {
            return Ok(Reply::NotFound);
        };
        let metadata = file.metadata().at(Path::new(&place))?;
        let stamp = format!("{} {}.{}", metadata.len(), metadata.mtime(), metadata.mtime_nsec());
        let validator = Validator(String::new(), stamp);
        Ok(if known == Some(&validator) {
            Reply::Unchanged
        } else if metadata.len() > max_bytes {
            Reply::Useless(self.too_large(name, max_bytes), Some(validator))
        } else {
            Reply::File(Download { place, file, is_encoded: false }, Some(validator))
        })
    }
}
