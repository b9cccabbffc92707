//! Downloads a snapshot, which may take hours: it resumes, and is checked against its `.md5`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use md5::{Digest, Md5};
use ureq::http::header::{CONTENT_LENGTH, ETAG, IF_RANGE, LAST_MODIFIED, RANGE};

use super::Access;
use super::http::Client;
use super::transport::Transport;
use crate::sys::meter::Meter;
use crate::sys::output::BLOCK_BYTES;
use crate::sys::{AtPath, publish};

/// `destination` appears once it is whole. Until then the bytes wait beside it.
pub fn download(url: &str, access: &Access, destination: &Path) -> Result<()> {
    let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let (folder, name) =
        path.rsplit_once('/').context("the snapshot's address is no URL; check it")?;
    let client = Client::new(folder, access)?;
    let place = format!("{}/{name}", client.base);
    let (partial, tag) =
        (destination.with_added_extension("part"), destination.with_added_extension("tag"));
    let download = Download { client, name: format!("{name}{query}"), place, partial, tag };
    publish::create_folder(publish::parent(destination))?;
    let mut failures = 0;
    loop {
        let before = download.size();
        let Err(cause) = download.attempt()? else { break };
        failures = if download.size() > before { 1 } else { failures + 1 };
        if failures > access.patience.retries {
            bail!("{}: {cause}; run again, and the download goes on from there", download.place);
        }
        std::thread::sleep(std::time::Duration::from_millis(250 << failures.min(7)));
    }
    let expected =
        Transport::new(folder, access)?.fetch(&format!("{name}.md5"), false, 1 << 16, |file| {
            Ok(std::io::read_to_string(file).unwrap_or_default())
        });
    // Object stores deny what they do not have.
    let expected = expected.or_else(|error| {
        if error.to_string().contains("HTTP 403") { Ok(None) } else { Err(error) }
    })?;
    let is_sum =
        |word: &&str| word.len() == 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    if let Some(expected) = expected.iter().flat_map(|text| text.split_whitespace()).find(is_sum)
        && !md5_of(&download.partial)?.eq_ignore_ascii_case(expected)
    {
        publish::remove(&download.partial)?;
        bail!(
            "{}: differs from its .md5, and is dropped; run again, as it may have been replaced meanwhile",
            download.place
        );
    }
    publish::sync(&download.partial)?;
    fs::rename(&download.partial, destination).at(destination)?;
    publish::remove(&download.tag)
}

struct Download {
    client: Client,
    name: String,
    place: String,
    partial: PathBuf,
    /// Holds the address and the server's name for this state of the file.
    tag: PathBuf,
}

impl Download {
    fn size(&self) -> u64 {
        fs::metadata(&self.partial).map_or(0, |metadata| metadata.len())
    }

    /// The inner error is one that another attempt may mend.
    fn attempt(&self) -> Result<Result<(), String>> {
        let noted = fs::read_to_string(&self.tag).unwrap_or_default();
        let mut headers = Vec::new();
        if let Some(tag) =
            noted.strip_prefix(&format!("{}\n", self.place)).filter(|_| self.size() > 0)
        {
            headers.push((RANGE, format!("bytes={}-", self.size())));
            headers.extend((!tag.is_empty()).then(|| (IF_RANGE, tag.to_owned())));
        }
        let answer = self.client.get(&self.name, &headers).with_context(|| self.place.clone())?;
        let mut response = match answer {
            Ok(response) => response,
            Err(error) => return Ok(Err(error.to_string())),
        };
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        match response.status().as_u16() {
            200 => {
                let tag =
                    header(ETAG).filter(|tag| !tag.starts_with("W/")).or(header(LAST_MODIFIED));
                publish::remove(&self.partial)?;
                fs::write(&self.tag, format!("{}\n{}", self.place, tag.unwrap_or_default()))
                    .at(&self.tag)?;
            }
            206 if !headers.is_empty() => {}
            // Nothing lies past what we have.
            416 if !headers.is_empty() => return Ok(Ok(())),
            408 | 429 | 500.. => return Ok(Err(format!("HTTP {}", response.status()))),
            _ => {
                return Err(anyhow!(
                    "{}: HTTP {}; check the address and the login",
                    self.place,
                    response.status()
                ));
            }
        }
        let (mut done, rest) =
            (self.size(), header(CONTENT_LENGTH).and_then(|text| text.parse::<u64>().ok()));
        crate::sys::log::note!("downloading {} from byte {done}", self.place);
        let mut meter = Meter::new("downloading", rest.map(|rest| done + rest));
        let mut file =
            File::options().append(true).create(true).open(&self.partial).at(&self.partial)?;
        let (mut body, mut block) = (response.body_mut().as_reader(), vec![0; BLOCK_BYTES]);
        loop {
            match body.read(&mut block) {
                Ok(0) => return Ok(Ok(())),
                Ok(count) => {
                    file.write_all(&block[..count]).at(&self.partial)?;
                    done += count as u64;
                    meter.set(done);
                }
                Err(error) => return Ok(Err(format!("download cut short ({error})"))),
            }
        }
    }
}

fn md5_of(path: &Path) -> Result<String> {
    let (mut file, mut sum, mut block) =
        (File::open(path).at(path)?, Md5::new(), vec![0; BLOCK_BYTES]);
    while let count @ 1.. = file.read(&mut block).at(path)? {
        sum.update(&block[..count]);
    }
    Ok(sum.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
