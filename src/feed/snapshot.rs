//! Downloads a snapshot, which may take hours: it resumes, and is checked against its `.md5`.
//!
//! A name such as `planet-latest` redirects to a dated file, and a week later to another. So the
//! download keeps to the *target* that it began with, and takes the sum from beside that.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use md5::{Digest, Md5};
use ureq::http::Response;
use ureq::http::header::{CONTENT_LENGTH, ETAG, IF_RANGE, LAST_MODIFIED, RANGE};

use super::Access;
use super::transport::{Failure, Transport};
use crate::base::sys::AtPath;
use crate::base::sys::meter::Meter;
use crate::base::sys::output::BLOCK_BYTES;
use crate::base::sys::publish::{self, Batch};

const MAX_SUM_BYTES: u64 = 1 << 16;

/// `destination` appears once it is whole. Until then the bytes wait beside it.
pub fn download(url: &str, access: &Access, destination: &Path) -> Result<()> {
    let (path, query) = url.split_at(without_query(url).len());
    let (folder, name) =
        path.rsplit_once('/').context("the snapshot's address is no URL; check it")?;
    let transport = Transport::new(folder, access)?;
    let download = Download {
        transport: &transport,
        name,
        place: transport.locate(name),
        query,
        partial: destination.with_added_extension("part"),
        note: destination.with_added_extension("tag"),
    };
    publish::create_folder(publish::parent(destination))?;
    let found = transport.retry(name, false, || download.attempt());
    let found = found.map_err(|error| {
        anyhow!("{error:#}; when you run again, the download goes on from there")
    })?;
    let target =
        found.with_context(|| format!("{}: not found; check the address", download.place))?;
    if let Some(expected) = download.expected_sum(&target)?
        && !md5_of(&download.partial)?.eq_ignore_ascii_case(&expected)
    {
        publish::remove(&download.partial)?;
        bail!(
            "{}: differs from its .md5, and is dropped; run again, as it may have been replaced meanwhile",
            download.place
        );
    }
    publish::sync(&download.partial)?;
    fs::rename(&download.partial, destination).at(destination)?;
    publish::remove(&download.note)
}

fn without_query(address: &str) -> &str {
    address.split('?').next().unwrap_or_default()
}

/// Mirrors have a file in different folders.
fn is_same_name(one: &str, other: &str) -> bool {
    without_query(one).rsplit('/').next() == without_query(other).rsplit('/').next()
}

struct Download<'a> {
    transport: &'a Transport,
    name: &'a str,
    /// The address as it was given, without its login and its query.
    place: String,
    query: &'a str,
    partial: PathBuf,
    /// Three lines: the place, the server's name for this state of the file, and the target.
    note: PathBuf,
}

impl Download<'_> {
    fn size(&self) -> u64 {
        fs::metadata(&self.partial).map_or(0, |metadata| metadata.len())
    }

    fn given_address(&self) -> String {
        format!("{}{}", self.place, self.query)
    }

    /// Returns the target.
    fn attempt(&self) -> Result<String, Failure> {
        let (response, target) = self.request()?;
        let before = self.size();
        let cut = self.append(response, &target).map_err(Failure::Final)?;
        let Some(cause) = cut else { return Ok(target) };
        let error = self.transport.trouble(self.name, format_args!("download cut short ({cause})"));
        Err(if self.size() > before {
            Failure::Progressed(error)
        } else {
            Failure::Passing(error, Default::default())
        })
    }

    /// For the rest of what was begun, or else for the whole.
    fn request(&self) -> Result<(Response<ureq::Body>, String), Failure> {
        let noted = fs::read_to_string(&self.note).unwrap_or_default();
        let given = self.given_address();
        let get = |address, headers: &[_]| self.transport.request_at(self.name, address, headers);
        let mut lines = noted.lines();
        if lines.next() != Some(&self.place) || self.size() == 0 {
            return get(&given, &[]);
        }
        let tag = lines.next().unwrap_or_default();
        let target = lines.next();
        let mut rest = vec![(RANGE, format!("bytes={}-", self.size()))];
        rest.extend((!tag.is_empty()).then(|| (IF_RANGE, tag.to_owned())));
        let Some(target) = target.filter(|target| *target != given) else {
            return get(&given, &rest);
        };
        match get(target, &rest) {
            // The dump is gone, or the signature of its address has run out.
            Err(Failure::NotFound | Failure::Denied | Failure::Final(_)) => {
                match get(&given, &rest)? {
                    (_, new) if !is_same_name(&new, target) => get(&given, &[]),
                    same => Ok(same),
                }
            }
            // Another mirror may have the same dump.
            Err(passing) => {
                get(&given, &rest).ok().filter(|(_, new)| is_same_name(new, target)).ok_or(passing)
            }
            answer => answer,
        }
    }

    /// From beside the target. A store that is redirected to may have none, and then the one beside
    /// the given address counts, as long as that still leads to the target.
    fn expected_sum(&self, target: &str) -> Result<Option<String>> {
        let beside = self.sum_beside(without_query(target));
        let transport = self.transport;
        if matches!(beside, Ok(Some(_))) || without_query(target) == self.place {
            return beside;
        }
        let Some(sum) = self.sum_beside(&self.place)? else { return Ok(None) };
        let ask = || {
            transport.request_at(self.name, &self.given_address(), &[(RANGE, "bytes=0-0".into())])
        };
        let is_current = transport
            .retry(self.name, false, ask)?
            .is_some_and(|(_, now)| is_same_name(&now, target));
        if is_current { Ok(Some(sum)) } else { beside }
    }

    fn sum_beside(&self, address: &str) -> Result<Option<String>> {
        let name = format!("{}.md5", self.name);
        let transport = self.transport;
        let file = transport.retry(&name, false, || {
            let (response, _) = transport.request_at(&name, &format!("{address}.md5"), &[])?;
            transport.save(&name, response, MAX_SUM_BYTES)
        })?;
        let text = file.and_then(|file| std::io::read_to_string(file).ok()).unwrap_or_default();
        let is_sum =
            |word: &&str| word.len() == 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        Ok(text.split_whitespace().find(is_sum).map(String::from))
    }

    /// Returns why the download was cut short, if it was.
    fn append(
        &self,
        mut response: Response<ureq::Body>,
        target: &str,
    ) -> Result<Option<std::io::Error>> {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        match response.status().as_u16() {
            200 => {
                let tag =
                    header(ETAG).filter(|tag| !tag.starts_with("W/")).or(header(LAST_MODIFIED));
                publish::remove(&self.partial)?;
                let text = format!("{}\n{}\n{target}\n", self.place, tag.unwrap_or_default());
                // The target's query may be a password.
                let mut batch = Batch::beside(&self.note)?;
                batch.write_private(self.note.clone(), text.as_bytes())?;
                batch.commit()?;
            }
            // Nothing lies past what we have.
            416 => return Ok(None),
            _ => {}
        }
        let mut done = self.size();
        let rest = header(CONTENT_LENGTH).and_then(|text| text.parse::<u64>().ok());
        crate::base::sys::log::note!("downloading {} from byte {done}", without_query(target));
        let mut meter = Meter::new("downloading", rest.map(|rest| done + rest));
        let mut file =
            File::options().append(true).create(true).open(&self.partial).at(&self.partial)?;
        let mut body = response.body_mut().as_reader();
        let mut block = vec![0; BLOCK_BYTES];
        loop {
            match body.read(&mut block) {
                Ok(0) => return Ok(None),
                Ok(count) => {
                    file.write_all(&block[..count]).at(&self.partial)?;
                    done += count as u64;
                    meter.set(done);
                }
                Err(error) => return Ok(Some(error)),
            }
        }
    }
}

fn md5_of(path: &Path) -> Result<String> {
    let mut file = File::open(path).at(path)?;
    let mut sum = Md5::new();
    let mut block = vec![0; BLOCK_BYTES];
    while let count @ 1.. = file.read(&mut block).at(path)? {
        sum.update(&block[..count]);
    }
    Ok(sum.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
