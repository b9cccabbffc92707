//! Stdout or a file, gzipped on request, with errors that name it.
//!
//! Callers write large blocks from buffers of their own, so nothing is buffered here.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{AtPath, io_failure};

/// A caller's buffer is worth writing at this size, and still fits the processor's cache.
pub const BLOCK_BYTES: usize = 128 << 10;
const PIPE_BYTES: usize = 1 << 20;
/// Level 1 is half as large again; level 6 takes twice the time for 2% less.
pub const GZIP_LEVEL: Compression = Compression::new(3);

/// The reader of stdout went away, which ends a tool quietly.
#[derive(Debug)]
pub struct StdoutClosed;

impl fmt::Display for StdoutClosed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("stdout is closed")
    }
}

impl std::error::Error for StdoutClosed {}

enum Stream {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
}

pub struct Output {
    /// None for stdout.
    name: Option<String>,
    stream: Stream,
}

impl Output {
    pub fn stdout(gzip: bool) -> Result<Output> {
        let descriptor = io::stdout().as_fd().try_clone_to_owned().at(Path::new("stdout"))?;
        // Fewer wake-ups. It fails, harmlessly, on anything but a pipe.
        let _ = rustix::pipe::fcntl_setpipe_size(&descriptor, PIPE_BYTES);
        Ok(Output { name: None, ..Output::new(Path::new(""), descriptor.into(), gzip) })
    }

    pub fn create(path: &Path, gzip: bool) -> Result<Output> {
        Ok(Output::new(path, File::create(path).at(path)?, gzip))
    }

    pub fn append(path: &Path, gzip: bool) -> Result<Output> {
        Ok(Output::new(path, File::options().append(true).open(path).at(path)?, gzip))
    }

    fn new(path: &Path, file: File, gzip: bool) -> Output {
        let stream = if gzip {
            Stream::Gzip(Box::new(GzEncoder::new(file, GZIP_LEVEL)))
        } else {
            Stream::Plain(file)
        };
        Output { name: Some(path.display().to_string()), stream }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.stream {
            Stream::Plain(file) => file.write_all(bytes),
            Stream::Gzip(encoder) => encoder.write_all(bytes),
        };
        written.map_err(|error| self.explain(&error))
    }

    /// Writes and empties `buffer` once it holds a block.
    pub fn drain_if_full(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        if buffer.len() >= BLOCK_BYTES {
            self.write(buffer)?;
            buffer.clear();
        }
        Ok(())
    }

    /// Writes the last bytes. Without this call a gzip stream's final errors would be lost.
    pub fn finish(mut self, rest: &[u8]) -> Result<()> {
        self.write(rest)?;
        let finished = match &mut self.stream {
            Stream::Plain(_) => Ok(()),
            Stream::Gzip(encoder) => encoder.try_finish(),
        };
        finished.map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &io::Error) -> anyhow::Error {
        match &self.name {
            Some(name) => io_failure(name, error),
            None if error.kind() == io::ErrorKind::BrokenPipe => StdoutClosed.into(),
            None => io_failure("stdout", error),
        }
    }
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    Output::stdout(false)?.finish(text.as_ref())
}
