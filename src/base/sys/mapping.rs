//! Opens an LMDB file, with as much room to grow as the system's address space gives.

use std::path::Path;

use anyhow::{Error, anyhow};

use super::io_failure;

const MOST_BYTES: usize = 2 << 40;
const LEAST_BYTES: usize = 16 << 20;

pub fn open(
    builder: &mut lmdb::EnvironmentBuilder,
    path: &Path,
) -> lmdb::Result<lmdb::Environment> {
    // A quarter of what can be had leaves room for the heap, and for a second file.
    let sizes = std::iter::successors(Some(4 * MOST_BYTES), |bytes| {
        Some(bytes / 2).filter(|bytes| *bytes >= LEAST_BYTES)
    });
    let free = sizes.into_iter().find(|&bytes| can_reserve(bytes)).unwrap_or(LEAST_BYTES);
    // LMDB raises it to the file's size.
    builder.set_map_size(free / 4).open_with_permissions(path, 0o664)
}

fn can_reserve(bytes: usize) -> bool {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the new mapping is never accessed, and is removed at once.
    unsafe {
        let address = libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0);
        address != libc::MAP_FAILED && libc::munmap(address, bytes) == 0
    }
}

/// `remedy` is that for a damaged file.
#[cold]
pub fn explain(path: &Path, error: lmdb::Error, remedy: &str) -> Error {
    let path = path.display();
    match error {
        lmdb::Error::Other(libc::ENOMEM) | lmdb::Error::MapFull | lmdb::Error::MapResized => {
            anyhow!(
                "{path}: fills the address space that this system gives; lift `ulimit -v`, import with --packed \
             or for an area, or use a kernel with 48-bit addresses"
            )
        }
        // LMDB reports a short write so.
        lmdb::Error::Other(libc::EIO) => {
            anyhow!("{path}: {error}; check the disk and its free space")
        }
        lmdb::Error::Other(code) => io_failure(path, &std::io::Error::from_raw_os_error(code)),
        lmdb::Error::ReadersFull => anyhow!("{path}: too many readers; stop some and run again"),
        _ => anyhow!("{path}: {error}; {remedy}"),
    }
}
