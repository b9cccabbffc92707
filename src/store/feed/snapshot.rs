//! Downloads a snapshot, which may take hours: it resumes, and is checked against its `.md5`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use md5::{Digest, Md5};
use ureq::http::header::{CONTENT_LENGTH, ETAG, IF_RANGE, LAST_MODIFIED, RANGE};

use super::Access;
use super::transport::{Failure, Transport};
use crate::sys::meter::Meter;
use crate::sys::output::BLOCK_BYTES;
use crate::sys::{AtPath, publish};

/// `destination` appears once it is whole. Until then the bytes wait beside it.
pub fn download(url: &str, access: &Access, destination: &Path) -> Result<()> {
    let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let (folder, name) =
        path.rsplit_once('/').context("the snapshot's address is no URL; check it")?;
    let transport = Transport::new(folder, access)?;
    let (partial, tag) =
        (destination.with_added_extension("part"), destination.with_added_extension("tag"));
    let download = Download {
        transport: &transport,
        name: format!("{name}{query}"),
        place: transport.locate(name),
        partial,
        tag,
    };
    publish::create_folder(publish::parent(destination))?;
    let found = transport.retry(&download.name, false, || download.attempt());
    let found = found.map_err(|error| {
        anyhow!("{error:#}; when you run again, the download goes on from there")
    })?;
    found.with_context(|| format!("{}: not found; check the address", download.place))?;
    let expected = transport.fetch(&format!("{name}.md5"), false, 1 << 16, |file| {
        Ok(std::io::read_to_string(file).unwrap_or_default())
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

struct Download<'a> {
    transport: &'a Transport,
    name: String,
    place: String,
    partial: PathBuf,
    /// Holds the address and the server's name for this state of the file.
    tag: PathBuf,
}

impl Download<'_> {
    fn size(&self) -> u64 {
        fs::metadata(&self.partial).map_or(0, |metadata| metadata.len())
    }

    fn attempt(&self) -> Result<(), Failure> {
        let noted = fs::read_to_string(&self.tag).unwrap_or_default();
        let mut headers = Vec::new();
        if let Some(tag) =
            noted.strip_prefix(&format!("{}\n", self.place)).filter(|_| self.size() > 0)
        {
            headers.push((RANGE, format!("bytes={}-", self.size())));
            headers.extend((!tag.is_empty()).then(|| (IF_RANGE, tag.to_owned())));
        }
        let (response, before) = (self.transport.request(&self.name, &headers)?, self.size());
        let Some(cause) = self.append(response).map_err(Failure::Final)? else { return Ok(()) };
        let error =
            self.transport.trouble(&self.name, format_args!("download cut short ({cause})"));
        Err(if self.size() > before {
            Failure::Progressed(error)
        } else {
            Failure::Passing(error, Default::default())
        })
    }

    /// Returns why the download was cut short, if it was.
    fn append(
        &self,
        mut response: ureq::http::Response<ureq::Body>,
    ) -> Result<Option<std::io::Error>> {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        match response.status().as_u16() {
            200 => {
                let tag =
                    header(ETAG).filter(|tag| !tag.starts_with("W/")).or(header(LAST_MODIFIED));
                publish::remove(&self.partial)?;
                fs::write(&self.tag, format!("{}\n{}", self.place, tag.unwrap_or_default()))
                    .at(&self.tag)?;
            }
            // Nothing lies past what we have.
            416 => return Ok(None),
            _ => {}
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
    let (mut file, mut sum, mut block) =
        (File::open(path).at(path)?, Md5::new(), vec![0; BLOCK_BYTES]);
    while let count @ 1.. = file.read(&mut block).at(path)? {
        sum.update(&block[..count]);
    }
    Ok(sum.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
