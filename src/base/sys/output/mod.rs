//! Stdout or a file, gzipped on request, with errors that name it.
//!
//! Callers write large blocks from buffers of their own, so nothing is buffered here.

mod background;

use std::fmt;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::Result;

use self::background::Background;
use super::gzip::Gzip;
use super::publish::start_writeback;
use super::usage::usage;
use super::{AtPath, io_failure};

/// A caller's buffer is worth writing at this size, and still fits the processor's cache.
pub const BLOCK_BYTES: usize = 128 << 10;
const PIPE_BYTES: usize = 1 << 20;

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
    Gzip(Box<Gzip>),
    Background(Background),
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

    /// For a format that is no text.
    pub fn binary_stdout(format: &str) -> Result<Output> {
        if io::stdout().is_terminal() {
            return Err(usage(format_args!(
                "{format} is not for a terminal: redirect it to a file"
            )));
        }
        Output::stdout(false)
    }

    pub fn create(path: &Path, gzip: bool) -> Result<Output> {
        Ok(Output::new(path, File::create(path).at(path)?, gzip))
    }

    /// An unnamed file in TMPDIR, and a handle by which to read it afterwards.
    pub fn temporary() -> Result<(Output, File)> {
        let folder = std::env::temp_dir();
        let file = tempfile::tempfile().at(&folder)?;
        Ok((Output::new(&folder, file.try_clone().at(&folder)?, false), file))
    }

    pub fn append(path: &Path, gzip: bool) -> Result<Output> {
        Ok(Output::new(path, File::options().append(true).open(path).at(path)?, gzip))
    }

    fn new(path: &Path, file: File, gzip: bool) -> Output {
        let stream =
            if gzip { Stream::Gzip(Box::new(Gzip::new(file))) } else { Stream::Plain(file) };
        Output { name: Some(path.display().to_string()), stream }
    }

    /// Tells gzip that long stretches of records, each ending so, will come again and again.
    pub fn repeating(mut self, record_end: &'static [u8]) -> Output {
        if let Stream::Gzip(encoder) = &mut self.stream {
            encoder.record_end = Some(record_end);
        }
        self
    }

    /// Leaves gzip and the kernel's copying to other cores.
    pub fn in_background(self) -> Output {
        Output { name: None, stream: Stream::Background(Background::new(self)) }
    }

    /// Finishes this output, and goes on with `next`. In the background, only `finish` says that
    /// all of them are written.
    pub fn switch_to(&mut self, next: Output) -> Result<()> {
        match &mut self.stream {
            Stream::Background(background) => background.switch_to(next),
            _ => std::mem::replace(self, next).finish(&[]),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.stream {
            Stream::Plain(file) => file.write_all(bytes),
            Stream::Gzip(encoder) => encoder.write_all(bytes),
            Stream::Background(background) => return background.write(bytes),
        };
        written.map_err(|error| self.explain(&error))
    }

    /// Writes and empties `buffer` once it holds a block.
    pub fn drain_if_full(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        match &mut self.stream {
            _ if buffer.len() < BLOCK_BYTES => Ok(()),
            Stream::Background(background) => background.drain(buffer),
            _ => self.write(buffer).map(|()| buffer.clear()),
        }
    }

    /// Writes the last bytes. Without this call a gzip stream's final errors would be lost.
    pub fn finish(mut self, rest: &[u8]) -> Result<()> {
        self.write(rest)?;
        let finished = match &mut self.stream {
            Stream::Plain(_) => Ok(()),
            Stream::Gzip(encoder) => encoder.finish(),
            Stream::Background(background) => return background.finish(),
        };
        self.start_writeback();
        finished.map_err(|error| self.explain(&error))
    }

    /// Worth calling now and then on a large file that will be synced.
    pub fn start_writeback(&self) {
        match &self.stream {
            Stream::Plain(file) if self.name.is_some() => start_writeback(file),
            Stream::Gzip(encoder) if self.name.is_some() => start_writeback(&encoder.file),
            _ => {}
        }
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
