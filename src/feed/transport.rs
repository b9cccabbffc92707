//! Gets one file of a feed, with timeouts and a bounded number of retries.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};
use ureq::Body;
use ureq::http::{HeaderName, Response, StatusCode};

use super::Access;
use super::http::{Client, is_web};
use crate::base::sys::AtPath;
use crate::base::sys::log::note;
use crate::base::sys::output::{BLOCK_BYTES, Output};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// Also caps `Retry-After`: cron comes again in a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// How long to bear with a web server.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Attempts after the first.
    pub retries: u32,
    /// The longest wait for a connection or for the next byte.
    pub timeout_seconds: u32,
}

impl Default for Patience {
    fn default() -> Patience {
        Patience { retries: 3, timeout_seconds: 15 }
    }
}

pub struct Transport {
    base: String,
    /// None for a folder.
    client: Option<Client>,
    retries: u32,
    /// When a server wants a pause, all threads keep it.
    quiet_until: Mutex<Instant>,
    /// A pause that is too long to wait for is kept all the same, by giving up.
    is_guest: bool,
}

/// The error of a server that has given no answer, which says nothing against its address.
#[derive(Debug)]
pub struct Outage(String);

impl std::fmt::Display for Outage {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Outage {}

pub(super) enum Failure {
    NotFound,
    /// HTTP 403, which object stores also say of a missing file.
    Denied,
    TooLarge(Error),
    Final(Error),
    /// With the pause that the server asked for, if any.
    Passing(Error, Duration),
    /// A download that resumes has got further, so this attempt does not count.
    Progressed(Error),
}

impl Transport {
    pub fn new(location: &str, access: &Access) -> Result<Transport> {
        let location = location.strip_prefix("file://").unwrap_or(location).trim_end_matches('/');
        let client = is_web(location).then(|| Client::new(location, access)).transpose()?;
        let base = client.as_ref().map_or(location, |client| &client.base).to_owned();
        Ok(Transport {
            base,
            client,
            retries: access.patience.retries,
            quiet_until: Mutex::new(Instant::now()),
            is_guest: false,
        })
    }

    pub fn for_guest(self) -> Transport {
        Transport { is_guest: true, ..self }
    }

    pub fn long_pause(&self) -> Option<Duration> {
        let rest = self.quiet_until.lock().ok()?.checked_duration_since(Instant::now())?;
        (rest > LONGEST_PAUSE).then_some(rest)
    }

    pub fn is_remote(&self) -> bool {
        self.client.is_some()
    }

    pub fn address(&self) -> String {
        let folder = std::path::absolute(&self.base).ok().filter(|_| self.client.is_none());
        folder.map_or(self.base.clone(), |folder| folder.display().to_string())
    }

    /// The URL or path of a file, without any password.
    pub fn locate(&self, name: &str) -> String {
        format!("{}/{}", self.base, name.split('?').next().unwrap_or_default())
    }

    /// None if the file is not there. A download that `check` refuses is tried again, and so is
    /// a missing file that the feed has `announced`.
    pub fn fetch<T>(
        &self,
        name: &str,
        announced: bool,
        max_bytes: u64,
        check: impl Fn(File) -> Result<T>,
    ) -> Result<Option<T>> {
        if !self.is_remote() {
            let path = Path::new(&self.base).join(name);
            return match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                file => check(file.at(&path)?).map(Some),
            };
        }
        self.retry(name, announced, || {
            let file = self.save(name, self.request(name, &[])?, max_bytes)?;
            check(file).map_err(|error| Failure::Passing(error, Duration::ZERO))
        })
    }

    /// The one loop of attempts and pauses.
    pub(super) fn retry<T>(
        &self,
        name: &str,
        announced: bool,
        mut attempt: impl FnMut() -> Result<T, Failure>,
    ) -> Result<Option<T>> {
        let mut pause = FIRST_PAUSE;
        let mut retries_left = self.retries;
        loop {
            if let Some(pause) = self.long_pause() {
                return Err(self.trouble(
                    name,
                    format_args!("the server asks for a pause of {} s", pause.as_secs()),
                ));
            }
            while let Some(rest) = self
                .quiet_until
                .lock()
                .ok()
                .and_then(|end| end.checked_duration_since(Instant::now()))
            {
                std::thread::sleep(rest);
            }
            let asked = match attempt() {
                Ok(value) => return Ok(Some(value)),
                // A top state file is read first, and is there.
                Err(Failure::Denied) if !name.contains('/') && !name.ends_with(".md5") => {
                    return Err(self.refusal(name, StatusCode::FORBIDDEN));
                }
                Err(Failure::NotFound | Failure::Denied) if !announced || retries_left == 0 => {
                    return Ok(None);
                }
                Err(Failure::NotFound | Failure::Denied) => Duration::ZERO,
                Err(Failure::Progressed(_)) if self.retries > 0 => {
                    pause = FIRST_PAUSE;
                    retries_left = self.retries;
                    Duration::ZERO
                }
                Err(Failure::Passing(_, asked)) if retries_left > 0 => asked,
                Err(
                    Failure::Passing(error, _)
                    | Failure::Progressed(error)
                    | Failure::TooLarge(error)
                    | Failure::Final(error),
                ) => return Err(error),
            };
            if asked > pause {
                note!(
                    "{}: the server asks for a pause of {} s",
                    self.locate(name),
                    asked.as_secs()
                );
            }
            if self.long_pause().is_none() {
                std::thread::sleep(pause.max(asked).min(LONGEST_PAUSE));
            }
            pause = LONGEST_PAUSE.min(pause * 2);
            retries_left -= 1;
        }
    }

    pub(super) fn trouble(&self, name: &str, cause: impl std::fmt::Display) -> Error {
        let place = self.locate(name);
        Outage(format!("{place}: {cause}; check the network, or try again later")).into()
    }

    pub(super) fn refusal(&self, name: &str, status: StatusCode) -> Error {
        anyhow!(
            "{}: HTTP {status}; check the address, the login in it, and any --header in FETCH_FLAGS",
            self.locate(name)
        )
    }

    pub(super) fn too_large(&self, name: &str, max_bytes: u64) -> Error {
        let place = self.locate(name);
        anyhow!("{place}: larger than the limit of {max_bytes} bytes; check the address")
    }

    /// An answer that has the file, a range of it, or says that ours is current.
    pub(super) fn request(
        &self,
        name: &str,
        headers: &[(HeaderName, String)],
    ) -> Result<Response<Body>, Failure> {
        let client = self.client.as_ref().ok_or(Failure::NotFound)?;
        self.judge(name, client.get(name, headers), !headers.is_empty())
    }

    /// The same for the file `name` at a whole `address`, with the address that redirects led to.
    pub(super) fn request_at(
        &self,
        name: &str,
        address: &str,
        headers: &[(HeaderName, String)],
    ) -> Result<(Response<Body>, String), Failure> {
        let client = self.client.as_ref().ok_or(Failure::NotFound)?;
        let mut target = String::new();
        let answer = client.follow(address, headers).map(|(answer, last)| {
            target = last.to_string();
            answer
        });
        Ok((self.judge(name, answer, !headers.is_empty())?, target))
    }

    fn judge(
        &self,
        name: &str,
        answer: Result<Result<Response<Body>, ureq::Error>>,
        is_conditional: bool,
    ) -> Result<Response<Body>, Failure> {
        let place = self.locate(name);
        let response = answer.map_err(|error| Failure::Final(anyhow!("{place}: {error:#}")))?;
        let response = response.map_err(|error| match error.to_string() {
            cause if cause.contains("certificate") => Failure::Final(anyhow!(
                "{place}: {cause}; if you trust the server, export SSL_CERT_FILE=its authority's certificate, in the shell or in config.mk"
            )),
            cause => Failure::Passing(self.trouble(name, cause), Duration::ZERO),
        })?;
        let status = format!("HTTP {}", response.status());
        match response.status().as_u16() {
            200 => Ok(response),
            206 | 304 | 416 if is_conditional => Ok(response),
            404 | 410 => Err(Failure::NotFound),
            403 => Err(Failure::Denied),
            code @ (408 | 429 | 500..) => {
                let header = response.headers().get("retry-after");
                let asked = Duration::from_secs(
                    header.and_then(|value| seconds_until(value.to_str().ok()?)).unwrap_or(0),
                );
                if let (429 | 503, Ok(mut end)) = (code, self.quiet_until.lock()) {
                    *end = (Instant::now()
                        + asked.clamp(
                            FIRST_PAUSE,
                            if self.is_guest { Duration::from_secs(86_400) } else { LONGEST_PAUSE },
                        ))
                    .max(*end);
                }
                Err(Failure::Passing(self.trouble(name, status), asked))
            }
            _ => Err(Failure::Final(self.refusal(name, response.status()))),
        }
    }

    /// The answer's body, in an unnamed file.
    pub(super) fn save(
        &self,
        name: &str,
        mut response: Response<Body>,
        max_bytes: u64,
    ) -> Result<File, Failure> {
        let too_large = || Failure::TooLarge(self.too_large(name, max_bytes));
        if response.body().content_length() > Some(max_bytes) {
            return Err(too_large());
        }
        let (mut output, mut file) = Output::temporary().map_err(Failure::Final)?;
        let mut body = response.body_mut().as_reader();
        let mut block = vec![0; BLOCK_BYTES];
        let mut size = 0;
        let cut_short = |error| {
            Failure::Passing(
                self.trouble(name, format_args!("download cut short ({error})")),
                Duration::ZERO,
            )
        };
        while let count @ 1.. = body.read(&mut block).map_err(cut_short)? {
            size += count as u64;
            if size > max_bytes {
                return Err(too_large());
            }
            output.write(&block[..count]).map_err(Failure::Final)?;
        }
        file.rewind().at(&std::env::temp_dir()).map_err(Failure::Final)?;
        Ok(file)
    }
}

/// `Retry-After` is a number of seconds, or a date.
fn seconds_until(text: &str) -> Option<u64> {
    let of_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        (date.as_second() - jiff::Timestamp::now().as_second()).try_into().ok()
    };
    text.trim().parse().ok().or_else(of_date)
}
