//! Gets one file of a feed, with timeouts and a bounded number of retries.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::Path;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use ureq::Agent;
use ureq::tls::TlsConfig;

use crate::sys::log::note;
use crate::sys::{AtPath, tls};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// Also caps `Retry-After`: cron comes again in a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Ends a download that trickles without ever stalling.
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(3600);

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
    agent: Option<Agent>,
    retries: u32,
}

enum Failure {
    NotFound,
    Final(Error),
    /// With the pause that the server asked for, if any.
    Passing(Error, Duration),
}

impl Transport {
    pub fn new(location: &str, patience: Patience) -> Transport {
        let scheme = location.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        let agent = matches!(scheme.as_deref(), Some("http" | "https")).then(|| agent(patience));
        let base =
            location.strip_prefix("file://").unwrap_or(location).trim_end_matches('/').to_owned();
        Transport { base, agent, retries: patience.retries }
    }

    /// The URL or path of a file, without any password.
    pub fn locate(&self, name: &str) -> String {
        let without_login = self.base.split_once("://").and_then(|(scheme, rest)| {
            let login_end = rest.split('/').next()?.rfind('@')?;
            Some(format!("{scheme}://{}", &rest[login_end + 1..]))
        });
        format!("{}/{name}", without_login.as_deref().unwrap_or(&self.base))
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
        let Some(agent) = &self.agent else {
            let path = Path::new(&self.base).join(name);
            return match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                file => check(file.at(&path)?).map(Some),
            };
        };
        let mut pause = FIRST_PAUSE;
        for retries_left in (0..=self.retries).rev() {
            let checked = self.download(agent, name, max_bytes).and_then(|file| {
                check(file).map_err(|error| Failure::Passing(error, Duration::ZERO))
            });
            let asked = match checked {
                Ok(value) => return Ok(Some(value)),
                Err(Failure::NotFound) if !announced || retries_left == 0 => break,
                Err(Failure::NotFound) => Duration::ZERO,
                Err(Failure::Passing(_, asked)) if retries_left > 0 => asked,
                Err(Failure::Passing(error, _) | Failure::Final(error)) => return Err(error),
            };
            if asked > pause {
                note!(
                    "{}: the server asks for a pause of {} s",
                    self.locate(name),
                    asked.as_secs()
                );
            }
            std::thread::sleep(pause.max(asked).min(LONGEST_PAUSE));
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Ok(None)
    }

    fn download(&self, agent: &Agent, name: &str, max_bytes: u64) -> Result<File, Failure> {
        let place = self.locate(name);
        let passing = |cause: &dyn std::fmt::Display, pause| {
            Failure::Passing(
                anyhow!("{place}: {cause}; check the network, or try again later"),
                pause,
            )
        };
        let response = agent.get(format!("{}/{name}", self.base)).call();
        let mut response = response.map_err(|error| passing(&error, Duration::ZERO))?;
        let status = format!("HTTP {}", response.status());
        match response.status().as_u16() {
            200 => {}
            404 | 410 => return Err(Failure::NotFound),
            408 | 429 | 500.. => {
                let header = response.headers().get("retry-after");
                let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
                return Err(passing(&status, Duration::from_secs(seconds.unwrap_or(0))));
            }
            _ => {
                return Err(Failure::Final(anyhow!("{place}: {status}; check the feed's address")));
            }
        }
        let folder = std::env::temp_dir();
        let mut file = tempfile::tempfile_in(&folder).at(&folder).map_err(Failure::Final)?;
        let mut body = response.body_mut().as_reader().take(max_bytes + 1);
        match io::copy(&mut body, &mut file).and_then(|size| file.rewind().map(|()| size)) {
            Ok(size) if size <= max_bytes => Ok(file),
            Ok(_) => Err(Failure::Final(anyhow!(
                "{place}: larger than the limit of {max_bytes} bytes; check the feed's address"
            ))),
            Err(error) => {
                Err(passing(&format_args!("download cut short ({error})"), Duration::ZERO))
            }
        }
    }
}

fn agent(patience: Patience) -> Agent {
    let timeout = Some(Duration::from_secs(patience.timeout_seconds.into()));
    Agent::config_builder()
        .user_agent(format!("osm-adiff/{} (osc-fetch)", crate::VERSION))
        .tls_config(
            TlsConfig::builder().unversioned_rustls_crypto_provider(tls::provider()).build(),
        )
        .http_status_as_error(false)
        .timeout_resolve(timeout)
        .timeout_connect(timeout)
        .timeout_per_read(timeout)
        .timeout_per_write(timeout)
        .timeout_global(Some(LONGEST_DOWNLOAD))
        .build()
        .new_agent()
}
