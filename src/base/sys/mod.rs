//! Plumbing that knows nothing of OSM: bytes in, bytes out, files, threads and messages.

pub mod args;
pub mod bitmap;
pub mod choice;
pub mod copy;
pub mod family;
pub mod gzip;
pub mod input;
pub(crate) mod ledger;
pub mod log;
pub(crate) mod mapping;
pub mod meter;
pub mod order;
pub mod output;
pub mod parallel;
pub mod pattern;
pub mod place;
pub mod publish;
pub mod sort;
pub mod tls;
pub mod turns;
pub mod usage;

use std::fmt::Display;
use std::path::Path;

use anyhow::{Result, anyhow};

/// Names the file in an I/O error.
pub trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| io_failure(path.display(), &error))
    }
}

/// CRC-32. Such sums are stored, so it must not change.
pub fn checksum(bytes: impl AsRef<[u8]>) -> u32 {
    let mut sum = flate2::Crc::new();
    sum.update(bytes.as_ref());
    sum.sum()
}

/// Takes a missing file for None.
pub fn if_present<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// An I/O error with its place and a remedy.
pub fn io_failure(place: impl Display, error: &std::io::Error) -> anyhow::Error {
    use std::io::ErrorKind::*;
    if Path::new(&place.to_string()) == std::env::temp_dir() {
        return anyhow!("TMPDIR, {place}: {error}; set TMPDIR to a writable folder with room");
    }
    let remedy = match error.kind() {
        NotFound | IsADirectory | NotADirectory | AlreadyExists => "check the path",
        PermissionDenied | ReadOnlyFilesystem => "check the permissions",
        StorageFull | QuotaExceeded | FileTooLarge => "free some disk space and run again",
        CrossesDevices => "keep both folders on one file system",
        _ => "check the disk and run again",
    };
    anyhow!("{place}: {error}; {remedy}")
}
