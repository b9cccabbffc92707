//! A file or stdin, unpacked if it is gzip or bzip2, behind a window that can grow to look ahead.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, anyhow};
use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;

use super::output::Output;
use super::{AtPath, io_failure};

/// Some callers want only a file's head.
const FIRST_READ_BYTES: usize = 1 << 10;
/// What is unpacked at once is still in the processor's cache when it is parsed.
const MAX_READ_BYTES: usize = 256 << 10;
const FIRST_WINDOW_BYTES: usize = 16 << 10;
const FULL_WINDOW_BYTES: usize = 256 << 10;
const MAX_SPARE_WINDOW_BYTES: usize = 2 << 20;
const MAX_GROWTH_BYTES: usize = 16 << 20;

/// How many bytes have come from a reader; shared, so that progress can be shown elsewhere.
#[derive(Clone, Default)]
pub struct ByteCount(Arc<AtomicU64>);

impl ByteCount {
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn of<R: Read>(&self, reader: R) -> Counted<R> {
        Counted(reader, self.clone())
    }
}

pub struct Counted<R>(R, ByteCount);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.0.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Plain,
    Gzip,
    Bzip2,
}

/// It goes on to the thread's next input, since growing one takes as long as reading a small file.
struct Window(Vec<u8>);

thread_local!(static SPARE_WINDOW: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });

impl Drop for Window {
    fn drop(&mut self) {
        if self.0.len() <= MAX_SPARE_WINDOW_BYTES {
            SPARE_WINDOW.set(std::mem::take(&mut self.0));
        }
    }
}

pub struct Input {
    name: String,
    source: Box<dyn Read + Send>,
    packing: Packing,
    stored_size: Option<u64>,
    stored_read: ByteCount,
    window: Window,
    start: usize,
    end: usize,
    ended: bool,
    bytes_before_window: u64,
    lines_before_window: u64,
    /// Reading on from this offset is an error.
    fence: u64,
    /// The window keeps the bytes from this offset on.
    mark: Option<u64>,
}

impl Input {
    /// `-` is stdin.
    pub fn open(path: &Path) -> Result<Input> {
        if is_stdin(path) {
            return Input::new(Input::name_of(path), io::stdin());
        }
        let file = File::open(path).at(path)?;
        let size = file.metadata().ok().filter(|meta| meta.is_file()).map(|meta| meta.len());
        Ok(Input { stored_size: size, ..Input::new(path.display(), file)? })
    }

    pub fn new(name: impl ToString, reader: impl Read + Send + 'static) -> Result<Input> {
        let name = name.to_string();
        let stored_read = ByteCount::default();
        let mut reader = stored_read.of(reader);
        let mut magic = Vec::new();
        (&mut reader).take(3).read_to_end(&mut magic).map_err(|error| io_failure(&name, &error))?;
        let packing = match magic[..] {
            [0x1f, 0x8b, ..] => Packing::Gzip,
            [b'B', b'Z', b'h'] => Packing::Bzip2,
            _ => Packing::Plain,
        };
        let whole = Cursor::new(magic).chain(reader);
        let buffered = |whole| BufReader::with_capacity(32 << 10, whole);
        let source: Box<dyn Read + Send> = match packing {
            Packing::Plain => Box::new(whole),
            Packing::Gzip => Box::new(MultiGzDecoder::new(buffered(whole))),
            Packing::Bzip2 => Box::new(MultiBzDecoder::new(buffered(whole))),
        };
        Ok(Input {
            name,
            source,
            packing,
            stored_size: None,
            stored_read,
            window: Window(SPARE_WINDOW.take()),
            start: 0,
            end: 0,
            ended: false,
            bytes_before_window: 0,
            lines_before_window: 0,
            fence: u64::MAX,
            mark: None,
        })
    }

    /// A temporary file that has just been written, under the name of what it was made from.
    pub fn rewound(name: &str, mut file: File) -> Result<Input> {
        let size = file.stream_position().and_then(|size| file.rewind().map(|()| size));
        Ok(Input { stored_size: Some(size.at(&std::env::temp_dir())?), ..Input::new(name, file)? })
    }

    /// What messages call the input at `path`.
    pub fn name_of(path: &Path) -> String {
        if is_stdin(path) { "stdin".to_owned() } else { path.display().to_string() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn is_gzipped(&self) -> bool {
        self.packing == Packing::Gzip
    }

    pub fn packing(&self) -> Packing {
        self.packing
    }

    /// The size of the file, unless it is a pipe.
    pub fn stored_size(&self) -> Option<u64> {
        self.stored_size
    }

    /// Bytes read so far, before unpacking.
    pub fn stored_read(&self) -> &ByteCount {
        &self.stored_read
    }

    /// Bytes consumed so far, after unpacking.
    pub fn offset(&self) -> u64 {
        self.bytes_before_window + self.start as u64
    }

    /// Starts a message with `name:line`.
    pub fn locate(&self, error: anyhow::Error) -> anyhow::Error {
        anyhow!("{}: {error:#}", self.place())
    }

    /// `name:line`
    pub fn place(&self) -> String {
        let line = self.lines_before_window + count_lines(&self.window.0[..self.start]) + 1;
        format!("{}:{line}", self.name)
    }

    /// Makes `fill_buf` fail with `FileTooLarge` once `bytes` more have been consumed.
    pub fn allow(&mut self, bytes: u64) {
        self.fence = self.offset().saturating_add(bytes);
    }

    /// Keeps what is consumed from here on, for `since_mark`.
    pub fn mark(&mut self) {
        self.mark = Some(self.offset());
    }

    pub fn since_mark(&self) -> &[u8] {
        &self.window.0[self.first_kept()..self.start]
    }

    fn first_kept(&self) -> usize {
        self.mark.map_or(self.start, |mark| (mark - self.bytes_before_window) as usize)
    }

    /// The unread bytes at hand.
    pub fn buffered(&self) -> &[u8] {
        &self.window.0[self.start..self.end]
    }

    /// Consumes `count` of the bytes at hand, and returns them.
    pub fn take_buffered(&mut self, count: usize) -> &[u8] {
        self.start += count;
        &self.window.0[self.start - count..self.start]
    }

    /// At least `want` unread bytes, or all that are left.
    pub fn peek(&mut self, want: usize) -> io::Result<&[u8]> {
        while self.end - self.start < want && !self.ended {
            if self.end == self.window.0.len() {
                self.make_room();
            }
            let is_first = self.bytes_before_window == 0 && self.end == 0;
            let step = if is_first { FIRST_READ_BYTES } else { MAX_READ_BYTES };
            let limit = self.window.0.len().min(self.end + step);
            match self.source.read(&mut self.window.0[self.end..limit]) {
                Ok(0) => self.ended = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.buffered())
    }

    /// As `peek`, for a look at what kind of file this is.
    pub fn start(&mut self, want: usize) -> Result<&[u8]> {
        match self.peek(want).map(drop) {
            Ok(()) => Ok(self.buffered()),
            Err(error) => Err(self.locate(self.explain(&error))),
        }
    }

    /// Writes all that is left, unpacked.
    pub fn copy_to(&mut self, mut output: Output) -> Result<()> {
        while let count @ 1.. = self.start(1)?.len() {
            output.write(self.take_buffered(count))?;
        }
        output.finish(&[])
    }

    fn make_room(&mut self) {
        let kept = self.first_kept();
        self.lines_before_window += count_lines(&self.window.0[..kept]);
        self.bytes_before_window += kept as u64;
        self.window.0.copy_within(kept..self.end, 0);
        self.start -= kept;
        self.end -= kept;
        if self.window.0.len() < FULL_WINDOW_BYTES || self.end > self.window.0.len() / 2 {
            let more = self.window.0.len().clamp(FIRST_WINDOW_BYTES, MAX_GROWTH_BYTES);
            self.window.0.reserve_exact(more);
            self.window.0.resize(self.window.0.len() + more, 0);
        }
    }

    /// Words a failed read. The caller adds the position.
    pub fn explain(&self, error: &io::Error) -> anyhow::Error {
        match error.raw_os_error() {
            None if self.packing != Packing::Plain => {
                let packing = if self.is_gzipped() { "gzip" } else { "bzip2" };
                anyhow!("the {packing} data is damaged or cut short ({error}); get the file again")
            }
            _ => io_failure("cannot read on", error),
        }
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.offset() > self.fence {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // The XML reader looks for a byte order mark in what it gets first.
        self.peek(if self.offset() == 0 { 4 } else { 1 })
    }

    fn consume(&mut self, count: usize) {
        self.start += count;
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

/// However each is packed.
pub fn have_same_content(one: &Path, other: &Path) -> Result<bool> {
    let mut ours = Input::open(one)?;
    let mut theirs = Input::open(other)?;
    loop {
        let a = ours.fill_buf().at(one)?;
        let b = theirs.fill_buf().at(other)?;
        let count = a.len().min(b.len());
        if count == 0 || a[..count] != b[..count] {
            return Ok(a.is_empty() && b.is_empty());
        }
        ours.consume(count);
        theirs.consume(count);
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A whole text file, without its byte order mark.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    text_of(Input::open(path)?, max_bytes)
}

pub fn text_of(mut input: Input, max_bytes: u64) -> Result<String> {
    input.allow(max_bytes);
    let mut text = String::new();
    match input.read_to_string(&mut text) {
        Ok(_) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
        Err(error) => Err(match error.kind() {
            io::ErrorKind::FileTooLarge => {
                anyhow!(
                    "{}: larger than the limit of {max_bytes} bytes; check the path",
                    input.name
                )
            }
            io::ErrorKind::InvalidData => anyhow!("{}: {error}; save it as UTF-8", input.name),
            _ => input.locate(input.explain(&error)),
        }),
    }
}

fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
